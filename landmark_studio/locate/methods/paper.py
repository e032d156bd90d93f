"""The methods of the two papers. The colours are ones that colour-blind eyes tell apart."""

from landmark_studio.locate.pipeline import Method, Run

DECLARED = (
    Method("prior", "Prior", lambda run: [], "#b8b8b8", "triangle"),
    Method("viola-jones", "Viola-Jones", Run.viola_jones, "#ff6a3d", "hourglass"),
    Method("mlll", "MLLL", lambda run: [run.mlll], "#f5a623", "cross"),
    Method("bilbo", "BILBO", lambda run: [run.bilbo], "#56b4e9", "square", corrects="mlll"),
    Method("troll", "TROLL", Run.troll, "#ec8fc8", "diamond", corrects="bilbo"),
    Method("map", "MAP", lambda run: [run.map], "#f0e442", "wedge", corrects="mlll"),
    Method(
        "map-bilbo",
        "MAP-BILBO",
        lambda run: [run.corrected(run.map)],
        "#a99bff",
        "pentagon",
        corrects="map",
    ),
)
