"""The former home of `fit_warnings`."""

from weightkit.estimators.fit_warnings import data_warnings

about_data = data_warnings
