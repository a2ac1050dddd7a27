name: toy
data: {path: ../format-1/toy.csv, embedding: embedding, label: job, sensitive: gender, split: split}
model: {hidden_layers: 0, standardise: true, lr: 0.03, epochs: 6, eval_every: 6, n_d: 8}
space: {method: balanced, strength: [0.3, 0.6]}
search: {seeds: 1, folds: 3}
select: {adjust: true, ensemble: true, finalists: 1}
