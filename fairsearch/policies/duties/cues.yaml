# The cues in an English provision, as regular expressions on its text in lower case. Any one of a list is enough.

# What it is about. A sentence with no topic and no attribute is not a candidate.
topics:
  discrimination:
    - 'discriminat|segregat|less favou?rabl|screen out|as a selection criterion|employment tests?|unfavou?rabl|disparate'
    - 'adverse (?:impact|treat)'
    - '(?:treat|differentiat)\w* (?:\w+ ){0,3}adversely'
    - 'disadvantage\b|disadvantaged\b|detriment\b'
    - 'different(?:ial|ly)? treat'
    - 'differences? (?:of|in) treat'
    - 'treat\w* (?:\w+ ){0,3}(?:worse|diff)'
  ground:
    - '(?:protected|prohibited|listed|discriminatory) (?:char|class|ground|trait|status|basis|attrib|categor|group)'
  harassment:
    - 'harass|bully|unwelcome|unwanted conduct'
    - 'hostile (?:work )?environment'
  retaliation:
    - 'retaliat|victimi[sz]|reprisal|protected act\b'
    - '\b(?:coerce|intimidate|interfere with)\b.{0,200}\bright\b'
    - '(?:because|ground that|by reason that|(?:employee|worker|person|individual|anyone) who)\b.{0,80}\b(?:complained|opposed|testifie[ds]|(?:ma[dk]es?|file[ds]?|brought|raised|lodged),? (?:an?|any) (?:complaint|charge|claim|concern|allegation)|exercised|made use of|asserted|given?,? evidence|reported|reports)\b'
    - '\bfor (?:having (?:\w+ ){0,2}(?:complained|opposed|exercised|asserted|reported|testified|made a|given evidence)|complaining|giving evidence|(?:making|raising|bringing|reporting) an? (?:complaint|concern|claim|breach))'
    - '(?:reaction to|result of) a complaint'
  accommodation:
    - 'reasonabl\w (?:accommodat|adjust|modif)'
    - '\baccommodate\b'
    - '(?:an|effective) accommodation'
    - 'accessib(?:ility|le (?:to and usable|route|design|format)|le (?:to|by|for) (?:\w+ ){0,4}(?:disab|handicap|wheel))'
    - '(?:make|making) (?:\w+ )?adjustments'
    - 'auxiliary aid|undue hardship'
    - 'medical (?:exam|inquir)'
    - 'express milk'
    - '(?:guide|assistance|service) (?:dog|animal)'
    - 'applicant.s health|health of the applicant'
  equal pay:
    - 'equal (?:pay|work|value|remuneration|wage)'
    - 'pay gap'
    - 'same (?:pay|work)'
    - 'wage differential|unequal'
    - 'equality (?:clause|rule)'
  bias:
    - '\bbias|impact ratio|algorithmic discrim'
    - 'fairness (?:across|metric|test)'
    - '(?:are|be|sufficiently) representative'
    - 'impact assessment.*(?:algorithm|artificial|\bai\b)'
    - '(?:algorithm|artificial|\bai\b).*impact assessment'
  equality:
    - 'equal(?:ity)?\b(?! to)'
    - 'treated equally'
    - 'without (?:any )?distinction'
    - 'same rights'
    - 'identical (?:pay|remuneration)'
    - 'motivating factor'

# What it does about that. The first in the sentence is taken for its main clause.
moods:
  forbids:
    - '\b(?:shall|must|may|will|should|can) ?(?:not|never)\b'
    - '\bdo(?:es)? not (?:\w+ly )?(?:discriminate|tolerate|permit|allow|condone)\b'
    - '(?:^|[,—:] )(?:no|nobody|neither)\b.{0,200}?\b(?:shall|may|must|will|can|should|is to)\b'
    - 'shall (?:be|suffer) no|\bpolicy\b.{0,60} (?:that no|not to)\b'
    - '(?:is|are|be) (?:strictly )?(?:prohibited|forbidden)'
    - '\bprohibits?\b(?! an? )'
  outlaws:
    - '(?<!not )\b(?:is|be) (?!not )(?:an? )?(?:unlawful|illegal|(?:\w+ ){0,2}(?:discriminatory|unfair|prohibited) (?:\w+ )?practice|(?:civil rights )?violation(?: for|:| of this policy)|offen[cs]e (?:for|to))'
    - '\b(?:commits|is guilty of) an? (?:offen[cs]e|act of|(?:unlawful|unfair|discriminatory) )'
  extends:
    - 'discriminat[^.;]{0,70}\b(?<!not )(?:includes?|extends to)\b'
    - '\b(?<!who )(?<!that )(?:discriminates|harasses|victimi[sz]es)\b'
    - '(?:deemed|regarded|count|constitutes?)(?: to be| as)?(?: a form of)? discrimination'
    - 'discrimination (?:shall be taken to )?occurs?'
    - 'duty to make (?:\w+ )?adjust'
    - 'unlawful \w+ practice (?:[\w ]{0,40})is established'
  requires:
    - '\b(?:shall|must|should|will|(?:is|are) (?:required|obliged) to|requirement (?:is|to)|has (?:an?|the) (?:\w+ )?duty to)\b(?! not\b)'
    - '\bmay\b.{0,60}\bonly (?:after|if|when)'
  entitles:
    - '\bright (?:not )?to\b|\bentitled\b'
    - '\b(?:are|is|be) equal\b'
    - 'guarantee|equal rights'
  permits:
    - '\bmay\b(?! not\b| be[,)])'
  excepts:
    - '(?:^|[,—:] )(?:nothing|no provision of|neither (?:this |(?:sub)?(?:section|paragraph|clause))\w*)\b'
    # The law itself is the subject, and something is denied of it.
    - '(?:^|[,—:] )(?:th\w+ )?(?:(?:provision|prohibition|requirement|obligation)s?(?: \w+){1,4} |(?:sub-?)?(?:section|paragraph|clause|article|part|division|chapter|title|act|regulation)s?\b(?!-))(?:(?!\b(?:shall|must|may|is|are)\b)[^.;]){0,80}?\b(?:do|does|shall|will|is|are) not\b'
    - '\bnot(?:,[^.;]{0,160}?,)? (?:be |constitute )?(?:an? )?(?:unlawful|illegal|unfair|discriminat(?:ion|ory)|violation|contravention|breach|offen[cs]e|infringed|liable|inconsistent)\b'
    - '\bnot(?:,[^.;]{0,160}?,)? (?:apply(?! (?:an?|any|diff))|constitute|amount to|fail to meet|(?:make|render) (?:\w+ ){0,3}unlawful|be (?:constru|deemed|consider(?:ed)? (?:an?|to|as|evid)|regarded|taken to))'
    - '\b(?:(?:is|are) not (?:required|obliged|prohibited|subject to)|need not)\b'
    - '\bdo(?:es)? not (?:\w+ly )?(?:include|prevent|preclude|prohibit|affect|limit|extend|cover|require|contravene|violate|infringe|breach|commit|discriminate(?=.*\b(?:if|only|merely)\b))'
    - '(?:for (?:the )?purposes of|the term)\b[^.;]{0,120} not include'
    - '\b(?:is|be) an? (?:\w+ )?defen[cs]e\b'
    - '\b(?:is|are|shall be) (?:exempt|without prejudice|lawful)|has no effect'
  defines:
    - '\bmeans\b(?! (?:of|to|that)\b)'
    - '[\"”’''] (?:\w+ ){0,2}(?:includes?|mean)\b'
    - '(?:same|ha(?:s|ve) the) meaning'
    - '\bthe terms? [\"“‘'']|a reference to'
    - '(?:characteristics|grounds|traits|classes|attributes)(?: \w+){0,4} are\b'
    - 'are (?:the )?protected char'

# Other hints, which the classifier weighs.
signs:
  wrong as verb:
    - '\b(?:discriminate|victimi[sz]e|retaliate|segregate|(?:be|not|or) discriminated against)\b'
    - '\b(?:without|free from|be no|subject(?:ed)? to) (?:\w+ ){0,4}(?:discrimination|distinction|harassment)'
  equals:
    - '\b(?:are|is|be|born)(?: \w+){0,3} equal\b(?! to)'
    - 'equal(?:ity)?\b.{0,40}before the law'
    - 'equal protection'
    - '(?:equal|same|identical) (?:rights|pay|remuneration|wages?)\b'
  act alone:
    - '^(?:to (?!an?\b|the\b|this\b|that\b)|a (?:refusal|failure) to|(?:not )?\w{4,}ing (?:or|to|an?|any)\b)'
  nuisance:
    - '\bannoy|\boppress|\bdebt|\bhunt|\bcapture|\bwildlife|\bcommerce|\btax|\btariff|\brates\b'
    - '\bimport'
  construing:
    - '\b(?:deemed|presumed|construed|interpreted)\b'
    - 'be (?:treated|regarded|read|considered) as\b'
    - 'for greater certainty|avoidance of doubt'
    - '(?:shall|to) appl(?:y|ies)\b(?! (?:an?|any)\b)'
    - 'applies (?:to|in|where|if)'
    - 'has effect'
  justifying:
    - 'bona fide|genuine|justif|legitimate aim|proportionate'
    - 'special (?:provision|program|measure)'
    - 'positive action|affirmative action'
  recital:
    - '^(?:whereas|recognizing|recognising|considering|recalling)\b'
    - '\bfinds that\b'
    - 'purposes? of this \w+ (?:is|are)'
  causal:
    - 'because'
    - 'on (?:the |any )?(?:basis|grounds?|account)'
    - 'by reason'
    - 'based (?:up)?on'
    - 'for being|without regard|regardless of|irrespective of'
  proceedings:
    - 'complain(?:t|ant)'
    - '\bcharge\b|\bcourt|tribunal|civil action|proceeding|respondent|damages|penalt'
    - 'remed(?:y|ies)'
    - 'investigat|alleg|hearing|concilia|burden of proof|jurisdiction|\bclaim|judgment|back pay'
    - 'defendant'
  administration:
    - 'regulations|report to|\bgrants\b|\bfunds\b'
    - '\bstud(?:y|ies)\b'
    - 'purpose of this|policy of|\bfinds\b|\bcited\b'
    - '\bbod(?:y|ies) (?:for|to)'
    - 'guidelines'
  unlawful practice:
    - '\bit (?:\w+ ){0,2}(?:is|be) an? (?:\w+ )?discriminatory (?:\w+ )?practice'
  practice as topic:
    - '(?:alleg\w+|engag\w+ in|that|of|by|such|eliminate|prevent) (?:an? |the |any |such )?(?:discriminatory|unlawful) (?:\w+ )?practice'
