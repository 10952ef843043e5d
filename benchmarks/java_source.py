"""Times the reading of a 1,000-line Java file into a configuration and a graph. No weights are drawn."""

import time

from compat.dl4j.java import read_configuration
from compat.dl4j.lowering.models import to_graph

LINES, LAYERS = 1000, 80

LAYER = """
        layers.layer(new DenseLayer.Builder()
                .name("dense" + count++)
                .nOut(WIDTH + {index} % 7)
                .activation(Activation.RELU)
                .dropOut(0.9)
                .build());"""
DATA = """
    static double[] load{index}(File file) throws IOException {{
        double[] row = new double[WIDTH];
        for (String line : Files.readAllLines(file.toPath())) row[{index} % WIDTH] += Double.parseDouble(line);
        return row;
    }}"""


def source() -> str:
    network = f"""public class Long {{
    static final int WIDTH = 32;
    public static void main(String[] args) throws Exception {{
        int count = 0;
        double[] data = load0(new File(args[0]));
        ListBuilder layers = new NeuralNetConfiguration.Builder().seed(1).updater(new Adam(1e-3)).list();
        {"".join(LAYER.format(index=index) for index in range(LAYERS - 1))}
        layers.layer(new OutputLayer.Builder().nOut(10).build()).setInputType(InputType.feedForward(WIDTH));
        new MultiLayerNetwork(layers.build()).init();
    }}"""
    methods = -(-(LINES - network.count("\n")) // DATA.count("\n"))
    return network + "".join(DATA.format(index=index) for index in range(methods)) + "\n}"


def main() -> None:
    text = source()
    wall, processor = time.perf_counter(), time.process_time()
    to_graph(read_configuration(text))
    wall, processor = time.perf_counter() - wall, time.process_time() - processor
    print(
        f"{len(text.splitlines())} lines, {LAYERS} layers: {wall:.2f} s ({processor:.2f} s of CPU), on the first call"
    )


if __name__ == "__main__":
    main()
