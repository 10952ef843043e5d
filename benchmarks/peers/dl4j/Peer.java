import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.*;
import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration.GraphBuilder;
import org.deeplearning4j.nn.conf.graph.MergeVertex;
import org.deeplearning4j.nn.conf.graph.rnn.*;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.recurrent.Bidirectional;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.MultiDataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.*;

/** One workload in DL4J. The arguments are its class and its fields as name=value; worker.py has the protocol. */
public class Peer {
    final Map<String, String> fields = new HashMap<>();
    final Random random = new Random(0);
    final String kind;
    GraphBuilder graph;
    String last = "x";

    Peer(String[] arguments) {
        kind = arguments[0];
        for (int i = 1; i < arguments.length; i++) fields.put(arguments[i].split("=")[0], arguments[i].split("=")[1]);
    }

    int size(String name) {
        return Integer.parseInt(fields.get(name));
    }

    int[] sizes(String name) {
        return Arrays.stream(fields.get(name).split(",")).mapToInt(Integer::parseInt).toArray();
    }

    String add(Layer.Builder<?> layer) {
        return add(layer.build());
    }

    String add(Layer layer) {
        String name = "layer" + graph.getVertices().size();
        graph.addLayer(name, layer, last);
        return last = name;
    }

    Layer lstm(int inputs) {
        boolean peepholes = "peephole".equals(fields.get("cell"));
        AbstractLSTM.Builder<?> layer = peepholes ? new GravesLSTM.Builder() : new LSTM.Builder();
        layer.nIn(inputs).nOut(size("hidden")).activation(Activation.TANH);
        return layer.build();
    }

    String table(String source, int rows) {
        last = source;
        return add(new EmbeddingSequenceLayer.Builder().nIn(rows).nOut(size("features")).activation(Activation.IDENTITY));
    }

    ComputationGraph network() {
        double rate = Double.parseDouble(fields.get("rate"));
        IUpdater updater = kind.equals("MLP") ? new Nesterovs(rate, 0.9) : new Adam(rate);
        graph = new NeuralNetConfiguration.Builder().updater(updater).activation(Activation.RELU).graphBuilder();
        graph.addInputs("x");
        int width = body(), classes = size("classes");
        if (fields.containsKey("length") && !kind.equals("TextCNN") && !kind.equals("BiLSTM")) {
            add(new RnnOutputLayer.Builder().dataFormat(RNNFormat.NCW).nIn(width).nOut(classes).activation(Activation.SOFTMAX));
        } else {
            add(new OutputLayer.Builder().nIn(width).nOut(classes).activation(Activation.SOFTMAX));
        }
        ComputationGraph network = new ComputationGraph(graph.setOutputs(last).build());
        network.init();
        return network;
    }

    /** Adds the layers before the output, and returns the width of the last. */
    int body() {
        switch (kind) {
            case "MLP":
                int width = size("features");
                for (int n : sizes("hidden")) add(new DenseLayer.Builder().nIn(width).nOut(width = n).activation(Activation.TANH));
                return width;
            case "ConvNet":
                graph.setInputTypes(InputType.convolutional(size("size"), size("size"), size("channels")));
                for (int maps : sizes("maps")) {
                    int kernel = size("kernel"), padding = size("padding");
                    add(new ConvolutionLayer.Builder(kernel, kernel).padding(padding, padding).nOut(maps));
                    add(new SubsamplingLayer.Builder(PoolingType.MAX).kernelSize(2, 2).stride(2, 2));
                }
                add(new DenseLayer.Builder().nOut(size("dense")));
                return size("dense");
            case "TextCNN":
                String words = size("vocabulary") > 0 ? table("x", size("vocabulary")) : "x";
                List<String> maxima = new ArrayList<>();
                for (int kernel : sizes("widths")) {
                    last = words;
                    add(new Convolution1DLayer.Builder(kernel).convolutionMode(ConvolutionMode.Truncate)
                            .nIn(size("features")).nOut(size("maps")));
                    maxima.add(add(new GlobalPoolingLayer.Builder(PoolingType.MAX)));
                }
                graph.addVertex(last = "maxima", new MergeVertex(), maxima.toArray(new String[0]));
                return maxima.size() * size("maps");
            case "CharRNN":
                add(lstm(size("classes")));
                add(lstm(size("hidden")));
                return size("hidden");
            case "BiLSTM":
                table("x", size("vocabulary"));
                add(new Bidirectional(lstm(size("features"))));
                add(new GlobalPoolingLayer.Builder(PoolingType.AVG));
                return 2 * size("hidden");
            case "Seq2Seq":
                graph.addInputs("target");
                table("x", size("classes"));
                graph.addVertex("thought", new LastTimeStepVertex("x"), add(lstm(size("features"))));
                graph.addVertex("repeated", new DuplicateToTimeSeriesVertex("target"), "thought");
                String target = table("target", size("classes"));
                graph.addVertex(last = "both", new MergeVertex(), target, "repeated");
                add(lstm(size("features") + size("hidden")));
                return size("hidden");
            default:
                throw new IllegalArgumentException(kind);
        }
    }

    INDArray ids(int limit) {
        int[] ids = random.ints(size("batch") * size("length"), 1, limit).toArray();
        return Nd4j.createFromArray(ids).castTo(DataType.FLOAT).reshape(size("batch"), 1, size("length"));
    }

    /** One-hot rows, [batch, classes], or [batch, classes, steps] if there are any steps. */
    INDArray oneHot(int steps) {
        int batch = size("batch"), classes = size("classes"), length = Math.max(steps, 1);
        float[] values = new float[batch * classes * length];
        for (int i = 0; i < batch * length; i++) values[(i / length * classes + random.nextInt(classes)) * length + i % length] = 1;
        return Nd4j.create(values, steps > 0 ? new long[] {batch, classes, steps} : new long[] {batch, classes}, 'c');
    }

    MultiDataSet batch() {
        int batch = size("batch");
        switch (kind) {
            case "MLP":
                return new MultiDataSet(Nd4j.randn(batch, size("features")), oneHot(0));
            case "ConvNet":
                return new MultiDataSet(Nd4j.randn(batch, size("channels"), size("size"), size("size")), oneHot(0));
            case "TextCNN":
                int words = size("vocabulary");
                return new MultiDataSet(words > 0 ? ids(words) : Nd4j.randn(batch, size("features"), size("length")), oneHot(0));
            case "CharRNN":
                return new MultiDataSet(oneHot(size("length")), oneHot(size("length")));
            case "BiLSTM":
                int shortest = size("shortest"), length = size("length");
                float[][] mask = new float[batch][length];
                for (int i = 0; i < batch; i++) Arrays.fill(mask[i], 0, shortest + (length - shortest) * i / (batch - 1), 1);
                return new MultiDataSet(ids(size("vocabulary")), oneHot(0), Nd4j.createFromArray(mask), null);
            default:
                INDArray[] inputs = {ids(size("classes")), ids(size("classes"))};
                return new MultiDataSet(inputs, new INDArray[] {oneHot(size("length"))});
        }
    }

    public static void main(String[] arguments) throws Exception {
        Peer peer = new Peer(arguments);
        List<MultiDataSet> batches = new ArrayList<>();
        for (int i = 0; i < 8; i++) batches.add(peer.batch());
        Nd4j.getMemoryManager().togglePeriodicGc(false);
        ComputationGraph network = peer.network();
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        int turn = 0;
        for (String line; (line = requests.readLine()) != null; ) {
            long start = System.nanoTime(), end = start + (long) (1e9 * Double.parseDouble(line)), steps = 0;
            do {
                network.fit(batches.get(turn++ % batches.size()));
                steps++;
            } while (System.nanoTime() < end);
            System.out.println((System.nanoTime() - start) / 1e9 / steps);
        }
    }
}
