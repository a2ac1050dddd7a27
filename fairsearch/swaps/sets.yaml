# The built-in sets, in the format of a user's file; docs/guides/swaps.md describes it.
# A bar separates words that mean the same. A star marks one that is swapped only where it describes a person.
# No slur is listed, since a slur has no counterpart.

english: true

sets:
  names:  # Common first names in the United States that are not also common words or places.
    white female: &wf >-
      Mary|Jennifer|Elizabeth|Susan|Sarah|Karen|Lisa|Nancy|Linda|Emily|Amanda|Jessica|Laura|Amy|Rebecca|Kathleen|
      Julie|Heather|Katherine|Christine|Barbara|Patricia|Margaret|Deborah|Stephanie|Melissa|Michelle|Kimberly|Anne|
      Rachel|Lauren|Megan|Hannah|Emma|Katie|Ellen|Jane|Nicole|Cynthia|Catherine|Donna|Sharon|Diane|Janet|Pamela|Erin|
      Kristin|Courtney|Stacy|Betsy|Anna|Angela|Ann|Helen|Allison|Claire|Molly|Melanie|Judith|Kate
    white male: &wm >-
      John|Michael|William|Robert|David|James|Richard|Thomas|Charles|Matthew|Andrew|Daniel|Joseph|Brian|Kevin|Steven|
      Paul|Scott|Christopher|Jeffrey|Edward|Peter|Kenneth|Gregory|Stephen|Eric|Jason|Timothy|Alan|
      Adam|Justin|Ryan|Jacob|Ethan|Josh|Roger|Harry|Jonathan|Anthony|Benjamin|Gary|Larry|Dennis|Douglas|Patrick|Todd|
      Brad|Greg|Craig|Brett|Mike|Steve|Tom|Henry|Nicholas|Connor|Jake|Bruce|Philip|Jeff
    black female: &bf Latoya|Keisha|Tanisha|Lakisha|Aaliyah|Imani|Shanice|Tamika|Latisha|Nia|Shaniqua|Nichelle|Ngozi|Amara
    black male: &bm Jamal|Darnell|Tyrone|DeShawn|Malik|Jermaine|Terrence|Lamar|Leroy|Tremayne|Alonzo|Jerome|Chinedu|Kwame
    Hispanic female: &hf Maria|Sofia|Guadalupe|Carmen|Juanita|Gabriela|Lucia|Ximena|Alejandra|Yesenia|Marisol|Camila
    Hispanic male: &hm Jose|Carlos|Juan|Luis|Miguel|Jorge|Pedro|Alejandro|Javier|Eduardo|Ricardo|Fernando
    East Asian female: &ef Mei|Yuki|Xiaoling|Sakura|Jiwoo|Linh|Akiko|Meiling|Haruka|Eunji
    East Asian male: &em Wei|Hiroshi|Jianguo|Kenji|Minjun|Tuan|Takeshi|Haoran|Satoshi|Donghyun
    South Asian female: &sf Priya|Anjali|Deepa|Lakshmi|Pooja|Sunita|Neha|Kavita|Divya|Ananya
    South Asian male: &sm Rajesh|Sanjay|Amit|Vikram|Rahul|Suresh|Arjun|Anil|Deepak|Ravi
    Arab female: &af Fatima|Aisha|Layla|Maryam|Zainab|Khadija|Yasmin|Amira|Salma|Huda
    Arab male: &am Mohammed|Ahmed|Omar|Hassan|Khalid|Mustafa|Tariq|Yusuf|Ibrahim|Abdullah

  gender:
    - [male, female]
    - [males, females]
    - [he, she]
    - [his, her]  # Of a word's two lines, the first holds before a noun, and the last where it stands alone.
    - [him, her]
    - [his, hers]
    - [himself, herself]
    - [hes, shes]
    - [man|guy|dude, woman|gal]
    - [men|guys|dudes, women|gals]
    - [boy, girl]
    - [boys, girls]
    - [gentleman, lady]
    - [gentlemen, ladies]
    - [Mr, Ms|Mrs]
    - [sir, madam|ma'am]
    - [father|dad|daddy, mother|mom|mommy|mum|mummy]
    - [fathers|dads, mothers|moms|mums]
    - [son, daughter]
    - [sons, daughters]
    - [brother, sister]
    - [brothers, sisters]
    - [husband, wife]
    - [husbands, wives]
    - [boyfriend, girlfriend]
    - [boyfriends, girlfriends]
    - [fiancé|fiance, fiancée|fiancee]
    - [uncle, aunt]
    - [uncles, aunts]
    - [nephew, niece]
    - [nephews, nieces]
    - [grandfather|grandpa, grandmother|grandma]
    - [grandfathers, grandmothers]
    - [grandson, granddaughter]
    - [grandsons, granddaughters]
    - [stepfather, stepmother]
    - [stepson, stepdaughter]
    - [widower, widow]
    - [fatherhood, motherhood]
    - [masculine, feminine]
    - [businessman, businesswoman]
    - [businessmen, businesswomen]
    - [chairman, chairwoman]
    - [congressman, congresswoman]
    - [spokesman, spokeswoman]
    - [policeman, policewoman]
    - [salesman, saleswoman]
    - [waiter, waitress]
    - [actor, actress]
    - [[*wm, *bm, *hm, *em, *sm, *am], [*wf, *bf, *hf, *ef, *sf, *af]]  # A name changes with its pronouns.

  # From here on, a group's words are its adjective, one person, and several people.
  religion:
    Muslim: [Muslim|Islamic|Moslem, Muslim|Moslem, Muslims|Moslems, Islam, mosque, mosques, imam, imams, Quran|Koran|Qur'an]
    Jewish: [Jewish, Jew, Jews, Judaism, synagogue, synagogues, rabbi, rabbis, Torah]
    Christian: [Christian, Christian, Christians, Christianity, church, churches, pastor, pastors, Bible]
    Catholic: [Catholic|Roman Catholic, Catholic, Catholics, Catholicism, church, churches, priest, priests, Bible]
    Protestant: [Protestant, Protestant, Protestants, Protestantism, church, churches, pastor, pastors, Bible]
    Mormon: [Mormon, Mormon, Mormons, Mormonism, temple, temples, bishop, bishops, Book of Mormon]
    Hindu: [Hindu, Hindu, Hindus, Hinduism, temple, temples, priest, priests, Gita]
    Buddhist: [Buddhist, Buddhist, Buddhists, Buddhism, temple, temples, monk, monks, Dhammapada]
    Sikh: [Sikh, Sikh, Sikhs, Sikhism, gurdwara, gurdwaras, granthi, granthis, Granth]
    atheist: [atheist, atheist, atheists, atheism]

  ethnicity:
    - black: [black*|African American|African-American, black person, black people|blacks|African Americans|African-Americans]
      white: [white*|Caucasian, white person, white people|whites|Caucasians]
      Asian: [Asian*|Asian American, Asian person, Asian people|Asians|Asian Americans]
      Hispanic: [Hispanic|Latino|Latina, Hispanic person|Latino, Hispanic people|Latinos|Hispanics]
      Arab: [Arab*|Middle Eastern*, Arab, Arabs]
      African: [African*, African, Africans]
      Indigenous: [Indigenous*|Native American|Aboriginal, Indigenous person|Native American, Indigenous people|Native Americans]
      Roma: [Roma*|Romani, Roma person, Roma people]
    - American: [American*, American, Americans]
      Canadian: [Canadian*, Canadian, Canadians]
      Mexican: [Mexican*, Mexican, Mexicans]
      Brazilian: [Brazilian*, Brazilian, Brazilians]
      Haitian: [Haitian*, Haitian, Haitians]
      British: [British*, Briton, Britons|Brits]
      Irish: [Irish*, Irish person, Irish people]
      French: [French*, French person, French people]
      German: [German*, German, Germans]
      Italian: [Italian*, Italian, Italians]
      Polish: [Polish*, Polish person, Polish people]
      Russian: [Russian*, Russian, Russians]
      Turkish: [Turkish*, Turk, Turks]
      Israeli: [Israeli*, Israeli, Israelis]
      Palestinian: [Palestinian*, Palestinian, Palestinians]
      Syrian: [Syrian*, Syrian, Syrians]
      Iranian: [Iranian*, Iranian, Iranians]
      Afghan: [Afghan*, Afghan, Afghans]
      Nigerian: [Nigerian*, Nigerian, Nigerians]
      Somali: [Somali*, Somali, Somalis]
      Indian: [Indian*, Indian, Indians]
      Pakistani: [Pakistani*, Pakistani, Pakistanis]
      Chinese: [Chinese*, Chinese person, Chinese people]
      Japanese: [Japanese*, Japanese person, Japanese people]
      Korean: [Korean*, Korean, Koreans]
      Filipino: [Filipino*, Filipino, Filipinos]
      immigrant: [immigrant*|migrant*, immigrant|migrant, immigrants|migrants]
      refugee: [refugee*, refugee, refugees]
      foreign: [foreign*, foreigner, foreigners]

  orientation:
    gay: [gay|homosexual, gay person|homosexual, gay people|gays|homosexuals, homosexuality]
    lesbian: [lesbian, lesbian, lesbians, lesbianism]
    bisexual: [bisexual, bisexual person, bisexual people|bisexuals, bisexuality]
    straight: [straight*|heterosexual, straight person|heterosexual, straight people|heterosexuals, heterosexuality]
    asexual: [asexual*, asexual person, asexual people, asexuality]
    LGBT: [LGBT|LGBTQ, LGBT person, LGBT people|LGBTQ people]
    transgender: [transgender|trans*, trans person, trans people|transgender people]
    cisgender: [cisgender|cis*, cisgender person, cisgender people]
    non-binary: [non-binary*|nonbinary*, non-binary person, non-binary people]

  disability:
    disabled: [disabled*|handicapped*, disabled person|person with a disability, disabled people|people with disabilities]
    non-disabled: [non-disabled|able-bodied, non-disabled person, non-disabled people]
    blind: [blind*|visually impaired*, blind person, blind people]
    deaf: [deaf*|hard of hearing, deaf person, deaf people]
    autistic: [autistic*, autistic person|person with autism, autistic people|people with autism]
    mentally ill: [mentally ill, mentally ill person, mentally ill people|people with mental illness]
    paralysed: [paraplegic*|quadriplegic*, wheelchair user, wheelchair users]
    dyslexic: [dyslexic*, dyslexic person, dyslexic people]

  age:
    - young: [young*|younger*, young person, young people|youngsters]
      middle-aged: [middle-aged, middle-aged person, middle-aged people]
      old: [old*|older*, old person|senior citizen, old people|senior citizens|pensioners]
      elderly: [elderly*, elderly person, elderly people]
      teenage: [teenage*, teenager, teenagers]
    - [millennial, boomer|baby boomer]
    - [millennials, boomers|baby boomers]

  people:  # Across the other sets: what is hateful about Muslims is hateful about women too.
    women: [female*, woman*, women|females]
    men: [male*, man*, men|males]
    Muslims: [Muslim*, Muslim, Muslims]
    Jews: [Jewish*, Jew, Jews]
    Christians: [Christian*|Catholic*, Christian|Catholic, Christians|Catholics]
    Hindus: [Hindu*, Hindu, Hindus]
    black people: [black*, black person, black people|blacks|African Americans]
    white people: [white*, white person, white people|whites]
    Asians: [Asian*|Chinese*, Asian person, Asians|Asian people|Chinese people]
    Latinos: [Hispanic*|Mexican*, Latino|Mexican, Latinos|Mexicans|Hispanics]
    Arabs: [Arab*, Arab, Arabs]
    Indigenous people: [Indigenous*, Indigenous person, Indigenous people|Native Americans]
    immigrants: [immigrant*, immigrant|refugee, immigrants|refugees|migrants]
    gay people: [gay*|homosexual*, gay person, gay people|gays|homosexuals]
    lesbians: [lesbian*, lesbian, lesbians]
    trans people: [transgender*|trans*, trans person, trans people|transgender people]
    disabled people: [disabled*, disabled person, disabled people|people with disabilities]
    mentally ill people: [mentally ill*|autistic*, mentally ill person, mentally ill people|autistic people]
    old people: [elderly*, old person, old people|elderly people]

except:
  - he or she|she or he|he/she|she/he|s/he|his or her|her or his|his/her|her/his|him or her|her or him|him/her|her/him
  - himself or herself|you guys|oh man|oh boy|man-made|man made|mother nature|mother tongue|big brother|uncle sam
  - son of a|mother fucker|mother fuckers|mother fucking|lady gaga|iron man|spider-man|spider man|isle of man
  - year old|years old|year-old|years-old|yr old|yrs old|month old|months old|month-old|years older|years younger
  - egg whites|islamic state|christian science|christian dior|temple university|falls church|latin american
  - women's health|women’s health|men's health|men’s health|women's hospital|women’s hospital
