"""The headline rows, each with the ratio that the project aims for."""

from functools import partial

from bench import contests, harness


def rows(isa):
    for size, batch, target in [
        (64, 1, 2), (1024, 1, 8), (4096, 1, 12), (4001, 1, 12), (16001, 1, 12),
        (1024, 256, 4), (4096, 256, 8), (4001, 250, 8), (16001, 250, 4),
    ]:  # fmt: skip
        target = target if isa is None else 2 if size > 100 else None
        name = f"present, Hebb, N={size}, B={batch}"
        yield name, target, partial(contests.present, "Hebb", size, size // 10, batch)
    yield "present, N=250, P=5000, B=100", 2, partial(contests.present, "Hebb", 250, 5000, 100)
    for batch, target in [(1, 2), (256, 1.5)]:
        name = f"present, float64 weights, N=4096, B={batch}"
        yield name, target, partial(contests.present, "float64", 4096, 256, batch)
    for size, target in [(1024, 3), (4096, 5)]:
        name = f"recall, N={size}, P={size // 10}, B=100"
        yield name, target, partial(contests.recall, "Hebb", size, size // 10, 100)
    for size in (4096,):
        name = f"train then getMatrix, N={size}"
        yield name, 3, partial(contests.train_and_get_matrix, size, size // 10)

    for count in (82, 410):
        yield f"recall, N=4096, P={count}", 3, partial(contests.recall, "Hebb", 4096, count)
        for T in (0.25, 0.55, 1.4):
            name = f"60 sweeps, N=4096, P={count}, T={T}"
            yield name, 2, partial(contests.glauber, "Hebb", 4096, count, T)
    for T in (0.25, 0.55, 1.4):
        name = f"60 sweeps, float64 weights, N=4096, T={T}"
        yield name, 1.2, partial(contests.glauber, "float64", 4096, 1, T)
    yield "100 steps, each with a new field, N=100", 1, partial(contests.driven_steps, 100, 10)

    for rule, size, count, target in [
        ("projection", 2500, 100, 2), ("projection", 2500, 200, 2),
        ("projection", 65536, 100, 2), ("projection", 65536, 200, 2),
        ("storkey", 800, 80, 2), ("storkey", 4096, 20, 2), ("perceptron", 200, 260, 1),
    ]:  # fmt: skip
        name = f"train, {rule}, N={size}, P={count}"
        yield name, target, partial(contests.train_rule, rule, size, count)
    for kind, size, count in [("Hebb", 200_000, 1000), ("projection", 65536, 100)]:
        shape = f"{kind}, N={size}, P={count}"
        yield f"save, {shape}", None, partial(contests.on_disk, "save", kind, size, count)
        yield f"save, {shape}", None, partial(contests.on_disk, "save", kind, size, count, True)
        yield f"load, {shape}", None, partial(contests.on_disk, "load", kind, size, count)
    yield "capacity curve, N=4096", 3, partial(contests.capacity_curve, 4096)

    yield "context: present, N=4096, P=410", None, partial(contests.book_present, 4096, 410)
    name = "context: train one by one and present, N=2048, P=205"
    yield name, None, partial(contests.book_method, 2048, 205)
    name = "context: recall in random order, N=4096, P=82"
    yield name, None, partial(contests.hopfieldnetwork_package, 4096, 82)
    name = "context: 60 Metropolis sweeps, N=4096, P=82"
    yield name, None, partial(contests.dwave_annealer, 4096, 82)


def main(options):
    harness.print_table(rows(options.isa), options)
