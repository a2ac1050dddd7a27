# Table 3a of Leteno et al.: the demonic model learns from another domain, so that no training row needs a
# sensitive label. The data is synthetic. The table: fairsearch report runs/transfer --by demonic
name: transfer
data: {path: "synthetic:biographies", text: text, label: occupation, sensitive: gender}
model: {epochs: 60, eval_every: 5, n_d: 10, hidden: 64, critic_hidden: 64}
demonic:
  sources:
    own: {rows: 300}
    templates: {builtin: gender}
    # The paper's two sources; docs/guides/experiments.md says where to get them. Add their names to space.demonic.
    # eec: {data: {path: eec.csv, text: Sentence, sensitive: Gender}}
    # personas: {data: {path: marked_personas.csv, text: text, sensitive: gender}}
space:
  demonic: [own, templates]
  lr: [2e-4, 1e-3, 5e-3]
  beta: [0.5, 1, 2, 5]
  clamp: [0.01, 0.03, 0.1]
  critic_lr: 5e-4
search: {seeds: 5}
select: {by: demonic}
