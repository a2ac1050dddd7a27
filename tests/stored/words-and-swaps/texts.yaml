name: texts
data: {path: people.csv, text: text, label: job, sensitive: sex, unit: author, holdout: 0.3}
encoder: {model: encoder, max_length: 6, long: mean, words: true}
swaps: gender
model: {method: balanced, pairing: 1, hidden_layers: 0, standardise: true, lr: 0.03, epochs: 4, eval_every: 4, n_d: 8}
search: {seeds: 1, folds: 2, confirm: 0}
select: {finalists: 1, min_cell: 3, where: fairness>=50}
