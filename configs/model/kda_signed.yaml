# kda_neg, whose gate for each channel may be negative.
defaults: [kda_neg, _self_]
mixers:
  kda:
    target: statebench.models.kda_signed.SignedKDA
