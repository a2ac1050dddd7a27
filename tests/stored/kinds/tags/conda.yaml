name: fairsearch-model
dependencies:
- python=3.11.7
- pip
- pip: [-r requirements.txt]
