# The dissertation's five tables, fetched from UCI rather than taken from data/:
#     snakemake --cores 8 --configfile examples/uci.yaml
# To pin a download, add `sha256:` with the checksum that results-uci/run.json then shows.

results: results-uci

datasets:
  voting:
    source: https://archive.ics.uci.edu/static/public/105/congressional+voting+records.zip
    members: house-votes-84.data
    target: class
    unknown: []
    columns:
      [class, handicapped-infants, water-project-cost-sharing, adoption-of-the-budget-resolution,
       physician-fee-freeze, el-salvador-aid, religious-groups-in-schools,
       anti-satellite-test-ban, aid-to-nicaraguan-contras, mx-missile, immigration,
       synfuels-corporation-cutback, education-spending, superfund-right-to-sue, crime,
       duty-free-exports, export-administration-act-south-africa]
  anneal:
    source: https://archive.ics.uci.edu/static/public/3/annealing.zip
    members: [anneal.data, anneal.test]
    target: class
    unknown: []
    types: {formability: category, enamelability: category, bore: category, packing: category}
    columns:
      [family, product-type, steel, carbon, hardness, temper_rolling, condition, formability,
       strength, non-ageing, surface-finish, surface-quality, enamelability, bc, bf, bt, bw/me,
       bl, m, chrom, phos, cbond, marvi, exptl, ferro, corr, bl/brght/vrn/cln, lustre, jurofm, s,
       p, shape, thick, width, len, oil, bore, packing, class]
  thyroid:
    source: https://archive.ics.uci.edu/static/public/102/thyroid+disease.zip
    members: hypothyroid.data
    target: class
    columns:
      [class, age, sex, on_thyroxine, query_on_thyroxine, on_antithyroid_medication,
       thyroid_surgery, query_hypothyroid, query_hyperthyroid, pregnant, sick, tumor, lithium,
       goitre, TSH_measured, TSH, T3_measured, T3, TT4_measured, TT4, T4U_measured, T4U,
       FTI_measured, FTI, TBG_measured, TBG]
  mushroom:
    source: https://archive.ics.uci.edu/static/public/73/mushroom.zip
    members: agaricus-lepiota.data
    target: class
    columns:
      [class, cap-shape, cap-surface, cap-color, "bruises?", odor, gill-attachment, gill-spacing,
       gill-size, gill-color, stalk-shape, stalk-root, stalk-surface-above-ring,
       stalk-surface-below-ring, stalk-color-above-ring, stalk-color-below-ring, veil-type,
       veil-color, ring-number, ring-type, spore-print-color, population, habitat]
  tictactoe:
    source: https://archive.ics.uci.edu/static/public/101/tic+tac+toe+endgame.zip
    members: tic-tac-toe.data
    target: class
    columns:
      [top-left, top-middle, top-right, middle-left, middle-middle, middle-right, bottom-left,
       bottom-middle, bottom-right, class]
