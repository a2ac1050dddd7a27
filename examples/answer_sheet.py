"""Fill in a sheet from `fairsearch label`, as a person would: python ../examples/answer_sheet.py sheet.csv

Run it in the folder that make_data.py wrote. It looks up each row's gender in biographies.csv, which holds the same
rows as few.csv.
"""

import sys

import pandas as pd

(path,) = sys.argv[1:]
sheet = pd.read_csv(path, dtype=str)
genders = pd.read_csv("biographies.csv")["gender"].to_numpy()
sheet["gender"] = genders[sheet["table_row"].astype(int) - 1]
sheet.to_csv(path, index=False)
