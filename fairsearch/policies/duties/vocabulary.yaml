# The words that name each protected attribute and each activity. `extract --vocabulary FILE` adds to them.
# A * stands for the rest of a word. Of two terms that overlap, the longer counts.
attributes:
  race: [race, races, racial*, racis*]
  color: [color, colour, skin color, skin colour]
  ethnicity: [ethnic*, ethnic origin*, national or ethnic origin*, tribe, traveller community]
  national origin: [national origin*, national or ethnic origin*, national or social origin, place of origin,
                    place of birth, country of origin, country of birth, birthplace]
  nationality: [nationality, nationalities, citizenship, immigration status, alienage]
  ancestry: [ancestry, descent]
  caste: [caste, castes]
  language: [language, languages, linguistic, english proficiency]
  religion: [religio*, creed, belief, beliefs, faith]
  political opinion: [political opinion*, political belief*, political affiliation*, political or other opinion*,
                      political view*, political conviction*]
  sex: [sex, sexes, gender, genders, gendered, woman, women, female, females, male, males, sexual harassment,
        sexually harass*]
  pregnancy: [pregnan*, childbirth, child-birth, maternity, breastfeed*, breast-feed*, lactation, nursing mother*,
              related medical condition*]
  gender identity: [gender identity, gender expression, gender identity or expression,
                    gender reassignment, transgender, transsexual, intersex,
                    sex characteristics]
  sexual orientation: [sexual orientation, sexuality, gay, lesbian, bisexual, homosexual*]
  marital status: [marital*, marriage, married, unmarried, civil partner*, civil status, relationship status]
  familial status: [familial status, family status, parental status, family responsibilit*, caring responsibilit*,
                    families with children, has children, have children]
  age: [age, ages, elderly, older]
  disability: [disabilit*, disabled, handicap*, impairment*, wheelchair*, deaf, blind]
  health: [medical condition*, health condition*, health status, state of health, reproductive health, hiv]
  genetic information: [genetic*]
  veteran status: [veteran*, military status, military service, uniformed service*]
  social origin: [social origin, social status, social condition, socio-economic status, socioeconomic status]
  source of income: [source of income, public assistance, housing assistance]
  union membership: [union membership, membership of a trade union]
  criminal record: [criminal record*, criminal history, arrest record*, record of offences, conviction for an offence,
                    spent conviction*]
  victim of violence: [domestic violence, domestic abuse, family violence, stalking, sexual offense*, sexual offence*,
                       status as a victim]
activities:
  hiring: [hire, hires, hiring, recruit*, job applica*, applicant* for employment, access to employment, to employ,
           offer* employment, preemployment, pre-employment, candidate*, vacanc*, refer for employment]
  pay: [pay, wage*, salar*, remuneration, compensation, pension*, bonus*]
  promotion: [promotion*, advancement, demot*]
  dismissal: [dismiss*, discharg*, fire, firing, layoff*, redundanc*]
  employment: [employ*, job, jobs, worker*, workplace, occupation, working conditions, at work]
  training: [apprentic*, vocational, job training, retraining, training program*]
  housing: [housing, dwelling*, rent, rental, renter*, renting, tenan*, landlord*, evict*, real estate,
            real-estate, residential]
  credit: [credit, creditor*, loan*, lend*, borrow*, mortgag*, financing]
  insurance: [insur*, premium*]
  education: [educat*, school*, student*, pupil*, universit*, college*]
  health care: [health care, health-care, healthcare, patient*, hospital*]
  goods and services: [goods, services, customer*, passenger*, public accommodation*, shop, shops, restaurant*, hotel*]
  advertising: [advertis*]
  membership: [membership, labor organization*, trade union*, club, clubs]
  public life: [vote, voting, public office, before the law, protection of the law*]
  automated decisions: [algorithm*, artificial intelligence, automated, ai system*, machine learning, scoring model*,
                        predictive model*, training data, profiling, bias audit*]
  harassment: [harass*, bully*]
  retaliation: [retaliat*, victimi*, reprisal*, intimidat*, having complained, made a charge, made a complaint,
                reaction to a complaint]
  accommodation: [reasonabl* accommodat*, reasonable adjustment*, reasonable modification*, make adjustments,
                  auxiliary aid*, accessibility, readily accessible]
# Phrases in which one of the words above means something else.
ignore: [color of law, colour of law, under color of, under colour of, good faith, bad faith, full faith,
         reasonable belief, honest belief, the belief, a belief that, belief that, legal disability, any disability liability,
         plain language, clear language, obscene language, profane language, abusive language, official language*,
         natural language, sign language, horse race*, arms race, discharge of its, discharge of his, discharge of their,
         dismiss the complaint, dismiss the charge, promotion of, to pay a fee, indian tribe, blind spot,
         disability benefit*, under the age, attained the age, reached the age]
