import java.io.File;
import java.lang.reflect.Method;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.MultiDataSet;
import org.nd4j.linalg.dataset.api.DataSetPreProcessor;
import org.nd4j.linalg.dataset.api.MultiDataSetPreProcessor;

/**
 * Answers each request NAME.npz in one folder with a reply NAME.npz in another.
 *
 * <p>A request has model.zip, input_0 and so on, and optionally their masks, labels and the labels' masks. With an entry
 * "pipeline", the class of that name makes the inputs instead. With "normalize", the zip's normaliser is applied; with
 * "scaled", the network gets the given inputs all the same.
 * The reply has the parameters, the prepared inputs, the outputs and, with "activations", each layer's. With labels it
 * has the scores and the parameters of one fit, of training.zip if there is one, and with "keep" that network as
 * trained.zip. With "sample", the activations and the fit are of that many examples, for which alone there are labels.
 */
public final class Judge {
    /** The examples in one forward pass. */
    private static final int AT_A_TIME = 32;

    private final Recording request;
    private final Recording reply = new Recording();
    private final File zip;
    private Network network;
    private Batch batch;

    private Judge(Recording request, File zip) {
        this.request = request;
        this.zip = zip;
    }

    public static void main(String[] arguments) throws Exception {
        Path replies = Files.createDirectories(Paths.get(arguments[1]));
        Path zip = replies.resolve("model.zip");
        try (DirectoryStream<Path> paths = Files.newDirectoryStream(Paths.get(arguments[0]), "*.npz")) {
            for (Path path : paths) {
                Judge judge = new Judge(Recording.read(path), zip.toFile());
                Files.write(zip, judge.request.files.remove("model.zip"));
                judge.answer();
                judge.reply.write(replies, path.getFileName().toString().replaceFirst("\\.npz$", ""));
                Files.delete(zip);
            }
        }
        exit();
    }

    /** Old releases leave threads running, and crash in their shutdown hooks. */
    static void exit() {
        System.out.flush();
        Runtime.getRuntime().halt(0);
    }

    private void answer() {
        if (!reply.attempt("restore", this::restore) || !reply.attempt("prepare", this::prepare)) {
            return;
        }
        reply.attempt("output", this::predict);
        if (asks("sample")) {
            batch = batch.rows(0, Integer.parseInt(request.text("sample")));
        }
        if (asks("activations")) {
            reply.attempt("activations", () -> network.activations(batch)
                    .forEach((name, array) -> reply.put("activation_" + name, Tensor.of(array))));
        }
        if (batch.labels[0] != null) {
            reply.attempt("fit", this::fit);
        }
    }

    private boolean asks(String what) {
        return request.files.containsKey(what);
    }

    private void restore() throws Exception {
        network = Network.restored(zip);
        if (network.model.numParams() > 0) {
            reply.put("parameters", network.parameters());
        }
    }

    private void prepare() throws Exception {
        batch = Batch.read(request, network.inputCount(), network.outputCount());
        Batch given = batch.rows(0, Integer.MAX_VALUE);
        if (asks("pipeline")) {
            Recording made = new Recording();
            Class.forName(request.text("pipeline")).getDeclaredMethod("prepare", Recording.class, Recording.class)
                    .invoke(null, request, made);
            batch.inputs = made.arrays("input", network.inputCount());
            batch.inputMasks = made.arrays("input_mask", network.inputCount());
        }
        if (asks("normalize")) {
            normalize();
        }
        reply.put("prepared", batch.inputs);
        reply.put("prepared_mask", batch.inputMasks);
        batch = asks("scaled") ? given : batch;
    }

    /** Only the features, since the labels come scaled. A normaliser may insist on labels, so it is lent some. */
    private void normalize() throws Exception {
        Object normalizer = ModelSerializer.class.getMethod("restoreNormalizerFromFile", File.class).invoke(null, zip);
        for (Method method : normalizer.getClass().getMethods()) {
            if (method.getName().equals("fitLabel") && method.getParameterCount() == 1) {
                method.invoke(normalizer, false);
            }
        }
        INDArray[] features = Batch.copies(batch.inputs);
        if (normalizer instanceof DataSetPreProcessor) {
            DataSet data = new DataSet(features[0], features[0].dup(), Batch.first(batch.inputMasks), null);
            ((DataSetPreProcessor) normalizer).preProcess(data);
            features[0] = data.getFeatures();
        } else {
            MultiDataSet data = new MultiDataSet(features, features.clone(), Batch.copies(batch.inputMasks), null);
            ((MultiDataSetPreProcessor) normalizer).preProcess(data);
            features = data.getFeatures();
        }
        batch.inputs = Network.tensors(features);
    }

    private void predict() {
        List<Tensor[]> parts = new ArrayList<>();
        for (int start = 0; start < batch.inputs[0].shape[0]; start += AT_A_TIME) {
            parts.add(network.outputs(batch.rows(start, AT_A_TIME)));
        }
        for (int i = 0; i < network.outputCount(); i++) {
            int output = i;
            reply.put("output_" + i, Tensor.joined(parts.stream().map(part -> part[output]).toArray(Tensor[]::new)));
        }
    }

    private void fit() throws Exception {
        Network trained = asks("training.zip")
                ? Network.restored(request.files.get("training.zip"))
                : Network.restored(zip);
        reply.put("scores", trained.scoresDuring(() -> trained.fit(batch)));
        reply.put("resumed_parameters", trained.parameters());
        if (asks("keep")) {
            reply.files.put("trained.zip", trained.saved(true));
        }
    }
}
