name: number
data:
  path: people.csv
  embedding: embedding
  label: {column: score, kind: number}
  sensitive: {column: age, continuous: true}
  split: split
model: {method: soft_gap, beta: 2, hidden_layers: 0, standardise: true, lr: 0.03, epochs: 6, eval_every: 6, n_d: 8}
search: {seeds: 1}
select: {finalists: 1, min_cell: 3}
