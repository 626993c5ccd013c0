"""Texts on which an export is calibrated, and others on which it is compared with the original."""

CALIBRATION_TEXT = (
    "The committee met on 4 May 2019 and approved a budget of €2.3 million (see Table 2).\n\n"
    "Why did sales fall? Mrs Okafor said that it wasn't the price: deliveries were simply late."
)

QUESTIONS = [
    "What is the late fee?",
    "How do glaciers shape valleys?",
    "Which error does the pump report when it overheats?",
    "The wine tastes of cherries.",
    "when was the bridge opened",
    "Wie lange dauert die Lieferung?",
]

PASSAGES = [
    "Rent is due on the first day of each month. After a grace period of five days, the tenant "
    "owes a late fee of $75, and a further $10 for each day after the 15th.",
    "A glacier moves because its own weight deforms the ice and because meltwater lets it slide "
    "on its bed. Rocks frozen into its base grind the floor and the sides of the valley, while "
    "ice that refreezes in cracks plucks whole blocks away. Over many thousands of years a narrow "
    "river valley becomes a broad trough with steep walls. Smaller side glaciers cut less deeply, "
    "so when the ice retreats their valleys are left hanging above the main one, and their "
    "streams reach it as waterfalls. The debris is dropped at the snout in ridges, which often "
    "dam long lakes.",
    "code: ERR-4471; part: coolant pump; cause: winding above 95 °C; action: replace the filter",
    "Ripe black cherry and plum, with firm tannins and a long, slightly smoky finish. Not cheap!",
    "Work on the bridge began in 1926. It opened to traffic on 19 March 1932, two years late, and "
    "now carries about 150,000 vehicles a day between the northern suburbs and the city centre.",
    "Die Lieferung erfolgt in der Regel innerhalb von drei Werktagen nach Eingang der Zahlung.",
]
