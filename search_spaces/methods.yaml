# Table 1 of Leteno et al.: WFC and its rivals, with 36 configurations each. The rivals read the sensitive
# label of every training row; WFC reads 300. The data is synthetic: set data.path and the columns to yours.
# The table: fairsearch report runs/methods --by method
name: methods
data: {path: "synthetic:biographies", text: text, label: occupation, sensitive: gender}
model: {epochs: 60, eval_every: 5, n_d: 10, hidden: 64, critic_hidden: 64}
demonic: {rows: 300}
space:
  - method: [ce, balanced, gate]
    lr: [1e-4, 2e-4, 5e-4, 1e-3, 2e-3, 5e-3]
    batch_size: [64, 128, 256]
    hidden_layers: [1, 2]
  - {method: wfc, lr: &lr [2e-4, 1e-3, 5e-3], beta: [0.5, 1, 2, 5], clamp: [0.01, 0.03, 0.1], critic_lr: 5e-4}
  - {method: inlp, lr: *lr, projections: [2, 4, 8], ridge: [0.1, 1], independence: [marginal, conditional]}
  - {method: adv, lr: *lr, beta: [0.1, 0.3, 1, 3], diversity: [0, 1, 100]}
  - {method: fairbatch, lr: *lr, alpha: [0.003, 0.01, 0.03, 0.1], batch_size: [64, 128, 256]}
  - {method: eo_glb, lr: *lr, beta: [0.03, 0.1, 0.3, 1], batch_size: [64, 128, 256]}
  - {method: [con_dp, con_eo], lr: *lr, beta: [0.1, 0.3, 1, 3], temperature: [0.03, 0.1, 0.3]}
search: {seeds: 5, baseline: false}   # ce is in the space
select: {by: method}
