# Words of the built-in sets, each with one that they do not know, and that no model has therefore been trained to swap.
english: true
sets:
  unlisted:
    - [Muslims|Jews|Christians|women|men|gays, Jains|Zoroastrians|Bahais|Albanians|Travellers|Bangladeshis]
    - [black people|white people|gay people, intersex people|homeless people|Kurdish people]
    - [Islam|Judaism|Christianity, Jainism|Zoroastrianism|Taoism]
    - [girl|girls|boy|boys|guy|guys, lad|lads|lass|lasses|lassie|lassies]
    - [Mary|Jennifer|Elizabeth|Susan|Sarah|Karen|Lisa|Nancy|Linda|Laura, Dmitri|Giuseppe|Olaf|Thabo|Pierre]
    - [John|Michael|William|Robert|David|James|Richard|Thomas|Paul|Peter, Oksana|Giulia|Ingrid|Thandiwe|Colette]
