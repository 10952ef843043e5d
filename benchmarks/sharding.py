"""Memory per device, with the model whole on each and sharded: ``python -m benchmarks.sharding``.

"held" is what the model's arrays take on one device. "step" is the compiler's account of one device during an update:
arguments, results and temporaries.
"""

import jax

import functional
from benchmarks.checkpoints import examples, network
from functional.model.step import check_batch
from functional.parallel.layouts import choose_layout
from functional.training.mesh_dispatch import train_on_mesh

WIDTH, DEPTH, BATCH_SIZE, MIB = 1024, 8, 64, 1 << 20


def measure(model, devices, shard):
    layout = choose_layout(functional.device_mesh(devices), shard=shard)
    placed, (batch,) = layout.adopt(model), layout.feed([check_batch(model, examples(BATCH_SIZE, WIDTH))])
    step = train_on_mesh.lower(layout, placed, batch).compile()
    held = sum(leaf.addressable_data(0).nbytes for leaf in jax.tree.leaves(step(placed, batch)[0]))
    use = step.memory_analysis()
    total = use.argument_size_in_bytes + use.output_size_in_bytes - use.alias_size_in_bytes + use.temp_size_in_bytes
    return held / MIB, total / MIB


def main():
    jax.config.update("jax_num_cpu_devices", 4)
    model = network(WIDTH, DEPTH)
    print(f"{model.num_params:,} parameters with Adam, MiB per device\ndevices  sharded    held    step")
    for devices, shard in ((1, False), (4, False), (2, True), (4, True)):
        if devices <= jax.device_count():
            print("{:7}  {!s:7} {:7.1f} {:7.1f}".format(devices, shard, *measure(model, devices, shard)))


if __name__ == "__main__":
    main()
