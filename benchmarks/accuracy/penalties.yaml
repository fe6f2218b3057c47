# The study behind the table of penalties in docs/cpar.md.

datasets:
  thyroid:
  penalized:
    source: thyroid
    costs: {hypothyroid: {negative: 20}}
methods: [mcpar, cpar]
split: {scheme: kfold, folds: 10}
seeds: [0, 1, 2, 3, 4]
missing: [0]
