# @package _global_
# statebench check model=gdn_neg,lstm
# statebench check config_dir=my_configs model=mine scale=small
#
# It takes the keys of `statebench train`. docs/extending.md lists what is checked.
