# The whole grid of Leteno et al. (2023): 1,458 configurations. It runs on synthetic biographies that
# fairsearch generates itself, with narrow networks and one seed, so that two cores finish it in minutes.
# Copy this file and change the lines marked "yours".
name: grid                        # yours: the search lives in runs/<name>
task: classify

data:
  path: synthetic:biographies     # yours: CSV, TSV, JSON Lines, Parquet or .xlsx, relative to this file
  text: text                      # yours; or `embedding:` for a column of vectors
  label: occupation               # yours
  sensitive: gender               # yours; a list for intersections, {column: age, bins: [30, 45]} for numbers
  # split: split                  # a column of train, validation and test; without it, 70 / 15 / 15

encoder: {model: sentence-transformers/all-MiniLM-L6-v2, pooling: mean}

demonic: {rows: 300}              # the only training rows whose sensitive label is read

model:
  method: wfc
  epochs: 80                      # yours: the paper allows 10,000; add `patience: 20` with that many
  eval_every: 10
  batch_size: 128
  hidden: 64                      # yours: the paper has 300
  critic_hidden: 64               # yours: the paper has 512
  n_c: 5

space:
  lr: [1e-5, 5e-5, 1e-4, 5e-4, 1e-3, 5e-3]
  critic_lr: [5e-5, 5e-4, 5e-3]
  n_d: [5, 10, 20]
  clamp: [0.001, 0.01, 0.1]
  beta: [0.5, 1, 2]
  layer: [first_hidden, last_hidden, logits]

search:
  strategy: grid                  # or random, which tries 200 of them in about a seventh of the time
  seeds: 1                        # yours: the paper has 5
  baseline: true                  # also plain cross-entropy, to show what fairness costs

select: {performance: accuracy, fairness: tpr_gap, utopia: trials}
