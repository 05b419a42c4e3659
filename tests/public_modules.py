"""The public modules, by the prefix that their names take."""

import costsweep
from costsweep import boosting, dask, plot, sklearn

MODULES = {"": costsweep, "boosting.": boosting, "sklearn.": sklearn, "plot.": plot, "dask.": dask}
