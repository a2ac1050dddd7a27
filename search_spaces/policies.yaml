# Scorers and thresholds for finding fairness policies, after Nagpal et al. The sentences were written for
# this project and are model-labelled: enough to see the sweep work, too few to choose by. To label your own,
# start from `fairsearch extract DOCUMENTS --for-labelling -o labelled.csv`.
name: policies
task: policies
data: {path: policies_model_labelled.csv, text: text, label: label, group: document, folds: 5}
# corpus: [statutes/]             # unlabelled documents for sense2vec and doc2vec; without it, the rows' own texts
scorers:                          # a list as a value is searched over
  keyword: {}
  wordnet: {aggregate: [max, top3]}
  glove: {aggregate: [max, top3], stop_words: [drop, keep]}
  sense2vec: {}
  doc2vec: {vector_size: [100, 300]}
  transformer: {}
  blend: {}
  duties: {}
  combined: {}
thresholds: all                   # or a list; the paper's is 0.1 to 0.9 in steps of 0.1
select: {metric: f1}              # or {metric: precision, where: recall>=90}
