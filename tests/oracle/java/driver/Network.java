import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import org.apache.commons.io.IOUtils;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.optimize.api.TrainingListener;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.api.ndarray.INDArray;

/** One face for MultiLayerNetwork and ComputationGraph, using only calls that every release has. */
final class Network {
    final Model model;
    /** The model under its own type; the other of the two is null. */
    final MultiLayerNetwork stack;
    final ComputationGraph graph;

    Network(Model model) {
        this.model = model;
        stack = model instanceof MultiLayerNetwork ? (MultiLayerNetwork) model : null;
        graph = model instanceof ComputationGraph ? (ComputationGraph) model : null;
    }

    static Network initialised(Object configuration) {
        Model model = configuration instanceof MultiLayerConfiguration
                ? new MultiLayerNetwork((MultiLayerConfiguration) configuration)
                : new ComputationGraph((ComputationGraphConfiguration) configuration);
        model.init();
        return new Network(model);
    }

    static Network restored(byte[] zip) throws IOException {
        ByteArrayInputStream stream = new ByteArrayInputStream(zip);
        return new Network(holdsGraph(zip)
                ? ModelSerializer.restoreComputationGraph(stream, true)
                : ModelSerializer.restoreMultiLayerNetwork(stream, true));
    }

    private static boolean holdsGraph(byte[] zip) throws IOException {
        ZipInputStream entries = new ZipInputStream(new ByteArrayInputStream(zip));
        for (ZipEntry entry = entries.getNextEntry(); entry != null; entry = entries.getNextEntry()) {
            if (entry.getName().equals("configuration.json")) {
                return new String(IOUtils.toByteArray(entries), StandardCharsets.UTF_8).contains("\"networkInputs\"");
            }
        }
        throw new IOException("The zip has no configuration.json");
    }

    byte[] saved(boolean withUpdater) throws IOException {
        ByteArrayOutputStream zip = new ByteArrayOutputStream();
        ModelSerializer.writeModel(model, zip, withUpdater);
        return zip.toByteArray();
    }

    int inputCount() {
        return graph == null ? 1 : graph.getNumInputArrays();
    }

    int outputCount() {
        return graph == null ? 1 : graph.getNumOutputArrays();
    }

    /** The class name of an output's loss, or of its layer if that has none. */
    String lossName(int output) {
        Layer layer = graph == null ? stack.getLayer(stack.getnLayers() - 1) : graph.getOutputLayer(output);
        Object configuration = layer.conf().getLayer();
        try {
            return configuration.getClass().getMethod("getLossFn").invoke(configuration).getClass().getSimpleName();
        } catch (ReflectiveOperationException noLoss) {
            return configuration.getClass().getSimpleName();
        }
    }

    Tensor parameters() {
        return Tensor.of(model.params()).flat();
    }

    void setParameters(Tensor values) {
        int[] shape = Tensor.of(model.params()).shape;
        model.params().assign(new Tensor(shape, values.values, values.float64).toNd4j());
    }

    Map<String, int[]> parameterShapes() {
        Map<String, int[]> shapes = new LinkedHashMap<>();
        model.paramTable().forEach((name, array) -> shapes.put(name, Tensor.of(array).shape));
        return shapes;
    }

    Tensor[] outputs(Batch batch) {
        if (graph == null) {
            return tensors(stack.output(Batch.first(batch.inputs), false, Batch.first(batch.inputMasks), null));
        }
        graph.setLayerMaskArrays(Batch.copies(batch.inputMasks), null);
        return tensors(graph.output(false, Batch.copies(batch.inputs)));
    }

    /** Every layer's inference output, by name or index. */
    Map<String, INDArray> activations(Batch batch) {
        if (graph != null) {
            graph.setInputs(Batch.copies(batch.inputs));
            graph.setLayerMaskArrays(Batch.copies(batch.inputMasks), null);
            return graph.feedForward(false);
        }
        List<INDArray> arrays = stack.feedForward(Batch.first(batch.inputs), Batch.first(batch.inputMasks), null);
        Map<String, INDArray> activations = new LinkedHashMap<>();
        for (int i = 1; i < arrays.size(); i++) {
            activations.put(String.valueOf(i - 1), arrays.get(i));
        }
        return activations;
    }

    double score(Batch batch) {
        return graph == null ? stack.score(batch.dataSet()) : graph.score(batch.multiDataSet());
    }

    Tensor gradient(Batch batch) {
        if (graph == null) {
            stack.setInput(Batch.first(batch.inputs));
            stack.setLabels(Batch.first(batch.labels));
            stack.setLayerMaskArrays(Batch.first(batch.inputMasks), Batch.first(batch.labelMasks));
            stack.computeGradientAndScore();
        } else {
            graph.setInputs(Batch.copies(batch.inputs));
            graph.setLabels(Batch.copies(batch.labels));
            graph.setLayerMaskArrays(Batch.copies(batch.inputMasks), Batch.copies(batch.labelMasks));
            graph.computeGradientAndScore();
        }
        return Tensor.of(model.getGradientsViewArray()).flat();
    }

    void fit(Batch batch) {
        if (graph == null) {
            stack.fit(batch.dataSet());
        } else {
            graph.fit(batch.multiDataSet());
        }
    }

    /** Runs the training and returns the score that a listener sees at each update. */
    Tensor scoresDuring(Recording.Stage training) throws Exception {
        List<Double> scores = new ArrayList<>();
        // A proxy, because the listener's methods differ between releases.
        InvocationHandler handler = (proxy, method, arguments) -> {
            if (method.getName().equals("iterationDone")) {
                scores.add(((Model) arguments[0]).score());
            }
            return method.getReturnType() == boolean.class ? false : null;
        };
        Class<?>[] interfaces = {TrainingListener.class};
        model.setListeners((TrainingListener) Proxy.newProxyInstance(getClass().getClassLoader(), interfaces, handler));
        training.run();
        return Tensor.vector(scores.stream().mapToDouble(Double::doubleValue).toArray());
    }

    static Tensor[] tensors(INDArray... arrays) {
        return Arrays.stream(arrays).map(Tensor::of).toArray(Tensor[]::new);
    }
}
