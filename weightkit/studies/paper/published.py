"""The error rates, in percent, that the paper prints in its Table 2."""

import pandas as pd

PUBLISHED = pd.DataFrame.from_dict(
    {
        "comp vs sci": [12.45, 13.45, 12.03, 8.83, 7.68],
        "rec vs sci": [10.99, 11.79, 10.03, 7.93, 7.39],
        "comp vs talk": [11.83, 14.57, 10.67, 6.45, 7.10],
        "comp vs rec": [15.80, 17.50, 14.86, 12.11, 9.81],
        "rec vs talk": [12.08, 9.40, 12.21, 6.26, 5.66],
        "sci vs talk": [11.74, 10.52, 10.13, 6.45, 5.92],
        "amazon to caltech": [43.87, 27.76, 37.57, 27.86, 27.06],
        "amazon to dslr": [32.65, 28.33, 34.93, 28.96, 25.08],
        "amazon to webcam": [37.23, 26.94, 31.03, 26.95, 24.34],
        "caltech to amazon": [39.92, 20.32, 29.13, 19.68, 19.13],
        "caltech to dslr": [27.88, 25.69, 19.84, 23.44, 21.03],
        "caltech to webcam": [30.25, 24.50, 22.86, 23.41, 21.55],
        "dslr to amazon": [44.30, 40.86, 45.33, 40.50, 40.66],
        "dslr to caltech": [44.00, 40.09, 43.72, 40.35, 40.00],
        "dslr to webcam": [50.63, 49.64, 49.95, 49.63, 50.24],
        "webcam to amazon": [42.91, 37.22, 44.24, 37.02, 37.04],
        "webcam to caltech": [44.12, 37.93, 44.78, 37.79, 37.48],
        "webcam to dslr": [40.63, 45.52, 40.00, 44.88, 41.74],
    },
    orient="index",
    columns=["AdaBoost T", "AdaBoost T&S", "TrAdaBoost", "TransferBoost", "gapBoost"],
)
