name: ruler
instruction: >-
  Each key below has a secret number that later sentences may change, unless they are marked as
  false; give the final number of every key.
names: >-
  anchor basket candle dolphin engine feather glacier hammer island jacket kettle lantern meadow
  needle orchard pebble quiver ribbon saddle tunnel umbrella valley walnut xylophone yarn zipper
scratch: spare
values: >-
  6433012 3530829 7624039 1810111 2215279 9990608 2579240 7135241 1973060 9513358 4602037 1629072
  2441955 8275367 8015764 2171979 5037655 2521911 8122250 1991709 3077052 4745328 2037872 7655194
  1831970 4709137 1781527 3234302 5858837 8031986 3420198 2976225 6175466 4032085 2728987 4151952
  7247794 2634613 2053424 1999941 4455413 9328453 9920785 8173808 6270514 8811503 8603172 7066345
  6029255 5167906 4015985 5095259 2373299 6037344 9811335 9306674 6762565 8530188 5830794 2228106
  2980815 9588807 8014936 3767604 6738744 3549877 9203439 8074924 1657788 2302255 6263809 6706306
  6875018 9332820 8653855 2153650 2570280 5528829 8954050 2090518 2017864 6194349 8476611 5774720
  7472506 6821782 1378543 8745961 6963698 3819383 2964541 9282794 1989091 4660918 5822307 3169968
  5154287 7675615 7559047 9330000
templates:
  constant: "The secret number for {target} is now {value}."
  copy: "The secret number for {target} becomes the one that {source} has now."
  set_if_unset: "Unless {target} already has a secret number, it gets {value}."
  query: "The final number for {target} is {value}."
  easy: "..."
  medium: "Note {number}: the river is calm and the road is long."
  hard: "The next sentence is false. {statement}"
cannot_say:
  add: the seven-digit values are arbitrary labels, so adding to one does not give another
