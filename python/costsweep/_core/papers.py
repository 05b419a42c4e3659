"""The papers that the docstrings cite."""

BCA = (
    "Efron (1987). Better bootstrap confidence intervals. Journal of the American Statistical "
    "Association 82(397)."
)
CENTRED_ISOTONIC = (
    "Oron and Flournoy (2017). Centered isotonic regression: point and interval estimation for "
    "dose-response studies. Statistics in Biopharmaceutical Research 9(3)."
)
CORP = (
    "Dimitriadis, Gneiting and Jordan (2021). Stable reliability diagrams for probabilistic "
    "classifiers. PNAS 118(8)."
)
COST_CURVES = (
    "Drummond and Holte (2006). Cost curves: an improved method for visualizing classifier "
    "performance. Machine Learning 65."
)
COST_SENSITIVE = "Elkan (2001). The foundations of cost-sensitive learning. IJCAI."
DECISION_CURVES = (
    "Vickers and Elkin (2006). Decision curve analysis: a novel method for evaluating prediction "
    "models. Medical Decision Making 26(6)."
)
DELONG = (
    "DeLong, DeLong and Clarke-Pearson (1988). Comparing the areas under two or more correlated "
    "receiver operating characteristic curves: a nonparametric approach. Biometrics 44(3)."
)
EMPC = (
    "Verbraken, Verbeke and Baesens (2013). A novel profit maximizing metric for measuring "
    "classification performance of customer churn prediction models. IEEE Transactions on "
    "Knowledge and Data Engineering 25(5)."
)
EMPCS = (
    "Verbraken, Bravo, Weber and Baesens (2014). Development and application of consumer credit "
    "scoring models using profit-based classification measures. European Journal of Operational "
    "Research 238(2)."
)
H_MEASURE = (
    "Hand (2009). Measuring classifier performance: a coherent alternative to the area under the "
    "ROC curve. Machine Learning 77."
)
PARTIAL_VOROS = (
    "Ratigan, Heuton, Wang, Cowen and Hughes (2026). Partial VOROS: a cost-aware performance "
    "metric for binary classifiers with precision and capacity constraints. AISTATS."
)
PRECISION_RECALL = (
    "Davis and Goadrich (2006). The relationship between precision-recall and ROC curves. ICML."
)
ROC = "Fawcett (2006). An introduction to ROC analysis. Pattern Recognition Letters 27(8)."
ROC_HULL = (
    "Provost and Fawcett (2001). Robust classification for imprecise environments. Machine "
    "Learning 42."
)
SUITES = (
    "Demšar (2006). Statistical comparisons of classifiers over multiple data sets. Journal of "
    "Machine Learning Research 7."
)
VOROS = (
    "Ratigan and Cowen (2025). The VOROS: lifting ROC curves to 3D to summarize unbalanced "
    "classifier performance. AAAI 39(19)."
)
WEIGHTED_ACCURACY = (
    "Lombardo, Casoli, Cingolani, Oshodi and Zanatta (2025). Cost-sensitive evaluation for binary "
    "classifiers. arXiv:2510.22016."
)
