# The study behind docs/benchmarks.md. `make benchmark` writes the sources, then runs it.

datasets:
  nwtco: {source: results/sources/nwtco.csv}
  colon: {source: results/sources/colon.csv}
  mgus2: {source: results/sources/mgus2.csv}
  lending_club: {source: results/sources/lending_club.csv}
  k401ksubs: {source: results/sources/k401ksubs.csv}
  nassCDS: {source: results/sources/nassCDS.csv}
  email: {source: results/sources/email.csv}
  Arrests: {source: results/sources/Arrests.csv}
  Benefits: {source: results/sources/Benefits.csv}
  BEPS: {source: results/sources/BEPS.csv}
  Chile: {source: results/sources/Chile.csv}
  WVS: {source: results/sources/WVS.csv}
  hpc_data: {source: results/sources/hpc_data.csv}

  # The bundled tables had a say in the defaults. They are reported apart, and get fewer folds.
  thyroid: &bundled {split: {scheme: kfold, folds: 3}}
  mushroom: *bundled
  tictactoe: *bundled
  ionosphere: *bundled
  wdbc: *bundled
  glass: *bundled
  iris: *bundled
  vehicle: *bundled
  voting: {<<: *bundled, unknown: []}
  anneal:
    <<: *bundled
    unknown: []
    types: {formability: category, enamelability: category, bore: category, packing: category}

methods:
  - {name: Sturdy rules, use: sturdy}
  - {name: Sturdy rules (10), use: sturdy, settings: {max_conditions: 10}}
  - {name: FasterRisk (10), use: rivals.FasterRisk, as_frame: true}
  - {name: Logistic regression, use: rivals.Logistic, as_frame: true}
  - {name: EBM, use: rivals.EBM, as_frame: true}
  - {name: Masked boosting, use: rivals.MaskedBoosting, as_frame: true}

split: {scheme: kfold, folds: 5}
seeds: [0]
metric: log_loss
masks:
  cells: {kind: cells, shares: [0, 0.25, 0.5]}
  best-column: {kind: informative}
missing: [1]
