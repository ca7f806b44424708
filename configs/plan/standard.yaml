# Every combination of these in which the distinct words divide the length, and the rules are no
# more than the distinct words.
lengths: [20, 40, 80, 160, 320, 640, 1280, 2560, 5120, 10240]   # words of a text
texts: [8, 8, 8, 8, 4, 2, 1, 1, 1, 1]   # of each combination, by length; a short text has few trials
distinct: [10, 40, 160, 640]            # different words in a text
rules: [1, 2, 5, 10, 20, 40, 80, 160, 256]
