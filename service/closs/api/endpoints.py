"""Every endpoint of the service. Each example is published in the OpenAPI document, and runs."""

from closs.api.about import ABOUT
from closs.api.answers import operation, preview_file
from closs.api.endpoint import Endpoint
from closs.api.simulations import JOBS, simulation
from closs.operations.choose_c import choose_c
from closs.operations.estimate import estimate
from closs.operations.forecast import forecast
from closs.operations.normal import normal_estimate, normal_risk
from closs.operations.preview import PreviewReply
from closs.operations.risk import risk, risk_curve

C_LOSS = {"name": "c-loss", "c": 3}
MEANS = [0.5, 1, 2, 7]
COUNTS_FILE = "label,count,exposure\nNorth,4,1200\nEast,0,800\nSouth,19,2100\nWest,3,1500\n"
VALUES_FILE = "label,value\nNorth,1.2\nEast,-0.4\nSouth,2.1\nWest,0.3\n"
HISTORY = {
    "counts": [4, 6, 3, 19, 14, 22],
    "labels": ["North", "North", "North", "South", "South", "South"],
    "periods": [2023, 2024, 2025, 2023, 2024, 2025],
}
HISTORY_FILE = "label,period,count\nNorth,2024,6\nNorth,2025,3\nSouth,2024,14\nSouth,2025,22\n"

ENDPOINTS = [
    operation(
        "/estimate", estimate, {"counts": [0, 1, 0, 1, 0, 1, 5], "method": C_LOSS}, COUNTS_FILE
    ),
    operation("/forecast", forecast, HISTORY, HISTORY_FILE),
    operation("/risk", risk, {"method": C_LOSS, "means": MEANS, "c": 3}),
    operation(
        "/risk/curve", risk_curve, {"method": C_LOSS, "units": 10, "total_means": [1, 10, 100]}
    ),
    operation("/choose-c", choose_c, {"units": 10, "total_mean": 28, "tolerance_percent": 10}),
    simulation(
        "/simulate",
        "poisson",
        "Compare methods on counts drawn from known means.",
        {"means": MEANS, "methods": ["clevenson-zidek", C_LOSS], "replicates": 100_000, "seed": 1},
    ),
    operation(
        "/normal/estimate", normal_estimate, {"values": [1.2, -0.4, 0.3, 2.1, -1.5]}, VALUES_FILE
    ),
    operation("/normal/risk", normal_risk, {"means": MEANS}),
    simulation(
        "/normal/simulate",
        "normal",
        "Compare methods on measurements drawn from known normal means.",
        {"means": MEANS, "methods": ["james-stein"], "replicates": 100_000, "seed": 1},
    ),
    Endpoint(
        "POST",
        "/preview",
        preview_file,
        name="preview",
        summary="Show how a file is understood: its columns, first rows and the rows set aside.",
        replies={200: PreviewReply},
        example_file=COUNTS_FILE,
    ),
    *JOBS,
    *ABOUT,
]
