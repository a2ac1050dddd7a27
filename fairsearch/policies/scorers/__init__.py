"""The scorers, by their name in a search file. `combined`, which reads their scores, is in `policies.combined`."""

from fairsearch.policies.scorers import blend, doc2vec, duties, glove, keyword, sense2vec, transformer, wordnet
from fairsearch.policies.scorers.scorer import Scorer
from fairsearch.registry import Registry

_BUILT_IN: dict[str, type[Scorer]] = {
    "keyword": keyword.Keyword,
    "wordnet": wordnet.WordNet,
    "glove": glove.Glove,
    "sense2vec": sense2vec.Sense2Vec,
    "doc2vec": doc2vec.Doc2Vec,
    "transformer": transformer.Transformer,
    "blend": blend.Blend,
    "duties": duties.Duties,
}
SCORERS = Registry("scorer", Scorer, _BUILT_IN)
