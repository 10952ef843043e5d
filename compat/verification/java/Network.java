import java.io.File;
import java.io.IOException;
import java.lang.reflect.Array;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.ZipFile;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.MultiDataSet;

/** One face for MultiLayerNetwork and ComputationGraph, using only calls that every release from 0.4.0 has. */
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
        if (configuration instanceof MultiLayerConfiguration) {
            MultiLayerNetwork stack = new MultiLayerNetwork((MultiLayerConfiguration) configuration);
            stack.init();
            return new Network(stack);
        }
        ComputationGraph graph = new ComputationGraph((ComputationGraphConfiguration) configuration);
        graph.init();
        return new Network(graph);
    }

    static Network restored(File zip) throws IOException {
        return new Network(holdsGraph(zip)
                ? ModelSerializer.restoreComputationGraph(zip)
                : ModelSerializer.restoreMultiLayerNetwork(zip));
    }

    static Network restored(byte[] zip) throws IOException {
        File file = File.createTempFile("model", ".zip");
        try {
            Files.write(file.toPath(), zip);
            return restored(file);
        } finally {
            file.delete();
        }
    }

    private static boolean holdsGraph(File file) throws IOException {
        try (ZipFile zip = new ZipFile(file)) {
            byte[] json = zip.getInputStream(zip.getEntry("configuration.json")).readAllBytes();
            return new String(json, StandardCharsets.UTF_8).contains("\"networkInputs\"");
        }
    }

    byte[] saved(boolean withUpdater) throws IOException {
        File file = File.createTempFile("model", ".zip");
        try {
            ModelSerializer.writeModel(model, file, withUpdater);
            return Files.readAllBytes(file.toPath());
        } finally {
            file.delete();
        }
    }

    int inputCount() {
        return graph == null ? 1 : graph.getNumInputArrays();
    }

    int outputCount() {
        return graph == null ? 1 : graph.getNumOutputArrays();
    }

    /** The class name of an output's loss, or of its layer if that has none. Up to 0.5.0 it is an enum's name. */
    String lossName(int output) {
        Layer layer = graph == null ? stack.getLayer(stack.getnLayers() - 1) : graph.getOutputLayer(output);
        Object configuration = layer.conf().getLayer();
        for (String getter : List.of("getLossFn", "getLossFunction")) {
            try {
                Object loss = configuration.getClass().getMethod(getter).invoke(configuration);
                return loss instanceof Enum ? loss.toString() : loss.getClass().getSimpleName();
            } catch (ReflectiveOperationException noSuchLoss) {
                continue;
            }
        }
        return configuration.getClass().getSimpleName();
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

    /** From 0.8.0. */
    Tensor gradient(Batch batch) throws ReflectiveOperationException {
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
        return Tensor.of((INDArray) model.getClass().getMethod("getGradientsViewArray").invoke(model)).flat();
    }

    void fit(Batch batch) {
        if (graph == null) {
            stack.fit(batch.dataSet());
        } else {
            // Up to 0.6.0, fit(MultiDataSet) forgets the masks of the inputs.
            MultiDataSet data = batch.multiDataSet();
            graph.fit(data.getFeatures(), data.getLabels(), data.getFeaturesMaskArrays(), data.getLabelsMaskArrays());
            graph.clearLayerMaskArrays();
        }
    }

    /** Runs the training and returns the score that a listener sees at each update. */
    Tensor scoresDuring(Recording.Stage training) throws Exception {
        List<Double> scores = new ArrayList<>();
        // A proxy, because the listener's interface and methods differ between releases.
        InvocationHandler handler = (proxy, method, arguments) -> {
            if (method.getName().equals("iterationDone")) {
                scores.add(((Model) arguments[0]).score());
            }
            return method.getReturnType() == boolean.class ? false : null;
        };
        Method setter = Arrays.stream(model.getClass().getMethods())
                .filter(method -> method.getName().equals("setListeners") && method.isVarArgs()).findAny().get();
        Class<?> kind = setter.getParameterTypes()[0].getComponentType();
        Object listeners = Array.newInstance(kind, 1);
        Array.set(listeners, 0, Proxy.newProxyInstance(getClass().getClassLoader(), new Class<?>[] {kind}, handler));
        setter.invoke(model, listeners);
        training.run();
        return Tensor.vector(scores.stream().mapToDouble(Double::doubleValue).toArray());
    }

    static Tensor[] tensors(INDArray... arrays) {
        return Arrays.stream(arrays).map(Tensor::of).toArray(Tensor[]::new);
    }
}
