"""From a business goal to a deployed model: trained on April's ad clicks, and tested on May's."""

import os
from datetime import date
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import errscope as es

# The ledger remembers each look at a test set. An example should not write in your own.
scratch = TemporaryDirectory()
os.environ["ERRSCOPE_LEDGER"] = f"{scratch.name}/ledger.sqlite"

# 1. The goal is more revenue.
# 2. The means is to show ads that people want.
# 3. The learning problem is to predict a click, with an error of at most 25%.
# 4. The data comes from watching today's system. Here it is simulated.
WORDS = {
    "cars": ["sedan", "tyres", "jaguar", "golf"],
    "pets": ["puppy", "leash", "jaguar", "bat"],
    "sports": ["racket", "goal", "golf", "bat"],
}


def collect(month, rows=6000):
    """5. Each row logs a query, the ad that was shown, and whether it was clicked."""
    random = np.random.default_rng(month)
    wanted, ad = random.choice(list(WORDS), size=(2, rows))
    position = random.integers(1, 5, rows)
    chance = np.where(wanted == ad, 1 - 0.05 * position, 0.05)
    log = {
        "day": [date(2026, month, day) for day in np.sort(random.integers(1, 31, rows))],
        "query": [str(random.choice(WORDS[topic])) for topic in wanted],
        "ad": ad,
        "position": position,
        "clicked": random.random(rows) < chance,
    }
    return pl.DataFrame(log), wanted


def guess_topic(X):
    topic_of = {word: topic for topic, words in WORDS.items() for word in words}
    return X["query"].replace_strict(topic_of).to_numpy()


def represent(X, topic):
    """6. A model sees whether the ad is on the query's topic, and where the ad stood."""
    return X.with_columns(on_topic=X["ad"].to_numpy() == topic).drop("query", "ad")


(april, _), (may, wanted_in_may) = collect(month=4), collect(month=5)
training, test = (represent(log, guess_topic(log)) for log in (april, may))

# 7. The family is shallow trees.
# 8. April trains and May tests, since the model will be used on days that it has not seen.
study = es.Study(training, target="clicked", goal=0.25, test=test, time="day")

# 9. Train, and choose the depth on April's later days.
result = study.fit(["tree"], max_depth=4, quick=True)
print(result, end="\n\n")

# 10. Predict May's clicks.
# 11. Count the errors, and bound what they show. This spends May as a test set.
certificate = study.prove(result.model)
print(certificate, end="\n\n")

# 12. Deploy, if the goal is proved.
if certificate.outcome == "proved":
    print(result.model.to_sql(), end="\n\n")

# Which step deserves the next month of work? Make it perfect, and see what that gains.
stages = {
    "topic": guess_topic,
    "click": lambda X, topic: result.model.predict(represent(X, topic)),
}
truths = {"topic": wanted_in_may, "click": may["clicked"].to_numpy()}
oracle = es.oracle_experiment(stages, may.drop("clicked"), may["clicked"], truths)
print(oracle)
