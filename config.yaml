# Every key is described in docs/configuration.md.

datasets:
  voting:
    unknown: [] # here ? is a value: an abstention
  anneal:
    unknown: [] # here ? means "not applicable"
    types: {formability: category, enamelability: category, bore: category, packing: category}
  thyroid:
  mushroom:
  tictactoe:
  # patients:                # your own table
  #   source: patients.csv   # a path or a URL
  #   target: outcome
  #   group: patient_id      # rows of one patient are never split

methods:
  - sturdy # a page of weighted rules, trained for missing values
  - cra # the dissertation's grid over k, ordered and unordered
  - cra-auto # CRA with k chosen by validation
  - prism # falls back on the majority class
  - cpar
  - mcpar
  - prodtu
  - majority
  - tree # on imputed values
  - logistic # logistic regression, on imputed values
  - naive-bayes
  - boosting
  - masked-boosting # trained on copies with values masked: the strongest rival

k: [1, 3, 5, 7, 9, 11, 13, 15] # clusters, for cra
missing: [0, 1, 2, 3, 4] # attributes masked in each test row
seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9] # one 80/20 split each
