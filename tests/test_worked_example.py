import shutil

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from studies import ROOT, SHARED, needs_shared


@needs_shared
def test_the_ames_page_of_the_manual_is_true(study):
    (study.folder / "config" / "datasets").mkdir(parents=True)
    shutil.copy(ROOT / "docs" / "ames.yaml", study.folder / "config" / "datasets")
    shutil.copy(ROOT / "docs" / "for_sale.csv", study.folder)
    shutil.copytree(
        SHARED / "mirror" / "houses", study.folder / "data" / "raw" / "ames", copy_function=shutil.copyfile
    )
    (study.folder / "data" / "raw" / "ames").chmod(0o755)
    results = study.compute("ames")

    sales = pd.read_csv(SHARED / "mirror" / "houses" / "AmesHousing.txt", sep="\t").rename(
        columns=lambda name: name.replace(" ", "")
    )
    sales = sales.query(
        "SaleCondition == 'Normal' and GrLivArea <= 4000 and MSZoning in ['RL', 'RM', 'RH', 'FV']"
    )
    sales = sales.assign(
        frontage=sales.LotFrontage.fillna(sales.LotFrontage.median()), price=np.log(sales.SalePrice)
    )
    terms = "np.log(GrLivArea) + bs(YrSold - YearBuilt, df=4) + OverallQual + frontage + I(Fireplaces > 0)"
    by_hand = smf.ols(f"price ~ {terms} + zone", sales.assign(zone=sales.MSZoning.replace("RH", "RM"))).fit(
        cov_type="HC3"
    )
    quality = results.table("models/full/final_coefficients.csv").set_index("term").loc["quality"]
    assert [quality.estimate, quality.std_error] == pytest.approx(
        [by_hand.params.OverallQual, by_hand.bse.OverallQual]
    )

    priced = results.table("predictions/for_sale.csv").query("model == 'full'").iloc[0]
    dollars = [
        results.score("rmse", "full").value,
        results.score("rmse", "area_only").value,
        *priced[["predicted", "low_90", "high_90"]],
    ]
    quoted = [*(f"${value:,.0f}" for value in dollars), f"{len(sales):,} stay", f"{quality.ratio:.2f} times"]
    dropped = [line["count"] for line in results.audit["rows"]["dropped"]]
    quoted += ["{}, {} and {} rows go".format(*dropped), f"{sales.LotFrontage.isna().sum()} houses"]
    quoted += [f"{results.audit['rows']['test']} held-out sales"]
    page = " ".join((ROOT / "docs" / "ames.md").read_text().split())
    assert [figure for figure in quoted if figure not in page] == []
    assert results.findings("heteroscedasticity", ["note"])
