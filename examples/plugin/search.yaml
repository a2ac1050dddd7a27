# fairsearch tune search.yaml
name: example
data: {path: "synthetic:biographies:2000", text: text, label: occupation, sensitive: gender}
model: {method: mean_matching, epochs: 30, hidden: 32}
space:
  lr: [0.001, 0.003, 0.01]
  pull: [0.3, 1, 3, 10, 30]
search: {strategy: climb, max_configurations: 12, seeds: 2}
