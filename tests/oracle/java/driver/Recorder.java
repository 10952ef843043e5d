import java.util.Arrays;
import java.util.DoubleSummaryStatistics;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Random;
import org.deeplearning4j.nn.api.Model;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.indexing.NDArrayIndex;

/** Runs one case. Each stage gets a fresh network, so that none sees what another left behind. */
final class Recorder {
    static final int FITS = 5;

    final Recording recording = new Recording();
    final Batch batch = new Batch();
    final Random random;
    private final Case subject;
    private Tensor parameters;
    private Tensor[] outputs;

    private Recorder(Case subject) {
        this.subject = subject;
        random = new Random(subject.name.hashCode());
    }

    static Recording record(Case subject) {
        Recorder recorder = new Recorder(subject);
        Recording recording = recorder.recording;
        if (subject.source != null) {
            recording.facts.put("source", subject.source.getName() + ".java");
        }
        if (recording.attempt("build", recorder::build)) {
            for (Case.Procedure procedure : subject.procedures) {
                String stage = recorder.outputs == null ? "output" : "procedure";
                if (!recording.attempt(stage, () -> procedure.record(recorder))) {
                    break;
                }
            }
        }
        return recording;
    }

    private void build() throws Exception {
        recording.put("configuration.json", serialised("toJson"));
        Network network = perturbed();
        if (subject.transfer != null) {
            recording.facts.put("transfer", subject.transfer.getName());
            recording.files.put("source.zip", network.saved(false));
            network = transferred(network);
        }
        parameters = network.parameters();
        recording.facts.put("parameter_shapes", network.parameterShapes());
        batch.inputs = subject.inputs.stream()
                .map(i -> i.values(random, parameters.float64, subject.channelsLast)).toArray(Tensor[]::new);
        batch.inputMasks = subject.inputs.stream().map(i -> i.mask(parameters.float64)).toArray(Tensor[]::new);
    }

    private String serialised(String method) throws Exception {
        Object configuration = subject.configuration.call();
        return (String) configuration.getClass().getMethod(method).invoke(configuration);
    }

    /** Moves every value off its initial one, so that biases, gains and statistics all matter. */
    private Network perturbed() throws Exception {
        Network network = Network.initialised(subject.configuration.call());
        Tensor values = network.parameters();
        Arrays.setAll(values.values, i -> values.values[i] + 0.5 * (random.nextDouble() - 0.5));
        network.setParameters(values);
        return network;
    }

    private Network transferred(Network network) throws Exception {
        return subject.transfer == null ? network : new Network((Model) subject.transfer.invoke(null, network.model));
    }

    Network fresh() throws Exception {
        Network network = transferred(Network.initialised(subject.configuration.call()));
        network.setParameters(parameters);
        return network;
    }

    void inference() throws Exception {
        recording.files.put("model.zip", fresh().saved(false));
        recording.put("input", batch.inputs);
        recording.put("input_mask", batch.inputMasks);
        outputs = fresh().outputs(batch);
        recording.put("output", outputs);
        recording.attempt("restore", () -> {
            Tensor[] restored = Network.restored(recording.files.get("model.zip")).outputs(batch);
            for (int i = 0; i < outputs.length; i++) {
                if (!(outputs[i].distance(restored[i]) <= 1e-6)) {
                    recording.put("restored_output", restored);
                    throw new IllegalStateException("Output " + i + " changes when DL4J restores its own zip");
                }
            }
        });
        if (Boolean.getBoolean("oracle.trace")) {
            fresh().activations(batch).forEach((name, array) -> recording.put("activation_" + name, Tensor.of(array)));
        }
    }

    void training() throws Exception {
        scoring();
        if (!serialised("toJson").contains("\"TruncatedBPTT\"")) {
            recording.attempt("gradient", () -> {
                Network network = fresh();
                recording.put("gradient", network.gradient(batch));
                recording.put("training_score", Tensor.vector(network.model.score()));
            });
        }
        fitting(network -> network.fit(batch));
    }

    void briefly() throws Exception {
        scoring();
        fitting(network -> network.fit(batch));
    }

    /** Draws the labels and records the inference-mode score. */
    void scoring() throws Exception {
        Network network = fresh();
        batch.labels = new Tensor[outputs.length];
        batch.labelMasks = new Tensor[outputs.length];
        for (int i = 0; i < outputs.length; i++) {
            Labels labels = new Labels(random, outputs[i], subject.channelsLast);
            batch.labels[i] = labels.forLoss(network.lossName(i));
            batch.labelMasks[i] = labels.mask(subject.labelMask, batch.inputMasks[0]);
        }
        recording.put("label", batch.labels);
        recording.put("label_mask", batch.labelMasks);
        recording.attempt("score", () -> recording.put("score", Tensor.vector(network.score(batch))));
    }

    interface Fit {
        void once(Network network) throws Exception;
    }

    void fitting(Fit fit) {
        boolean trained = recording.attempt("fit", () -> {
            Network network = fresh();
            recording.put("scores", network.scoresDuring(() -> {
                for (int i = 0; i < FITS; i++) {
                    fit.once(network);
                }
            }));
            recording.files.put("trained.zip", network.saved(true));
        });
        if (trained) {
            recording.attempt("resume", () -> {
                Network network = Network.restored(recording.files.get("trained.zip"));
                fit.once(network);
                recording.put("resumed_parameters", network.parameters());
            });
        }
    }

    /** Feeds the first input to rnnTimeStep in three pieces: two steps, one step without a time axis, the rest. */
    void streaming() throws Exception {
        Network network = fresh();
        INDArray series = batch.inputs[0].toNd4j();
        INDArray[] pieces = {
            series.get(NDArrayIndex.all(), NDArrayIndex.all(), NDArrayIndex.interval(0, 2)).dup(),
            series.get(NDArrayIndex.all(), NDArrayIndex.all(), NDArrayIndex.point(2)).dup(),
            series.get(NDArrayIndex.all(), NDArrayIndex.all(), NDArrayIndex.interval(3, series.size(2))).dup(),
        };
        recording.put("stream_input", Network.tensors(pieces));
        for (int i = 0; i < pieces.length; i++) {
            INDArray output = network.graph == null
                    ? network.stack.rnnTimeStep(pieces[i])
                    : network.graph.rnnTimeStep(pieces[i])[0];
            recording.put("stream_output_" + i, Tensor.of(output));
        }
    }

    /** Pretrains layer 0 of a MultiLayerNetwork on the input, made to lie between 0 and 1. */
    void pretraining() throws Exception {
        Network network = fresh();
        Tensor input = Tensor.filled(batch.inputs[0].shape, parameters.float64, random::nextDouble);
        recording.put("pretraining_input", input);
        recording.put("pretraining_scores", network.scoresDuring(() -> {
            for (int i = 0; i < FITS; i++) {
                // By name, since the oldest releases lack it.
                network.stack.getClass().getMethod("pretrainLayer", int.class, INDArray.class)
                        .invoke(network.stack, 0, input.toNd4j());
            }
        }));
        recording.put("pretrained_parameters", network.parameters());
    }

    void yaml() throws Exception {
        recording.put("configuration.yaml", serialised("toYaml"));
    }

    /** Summarises each parameter array as DL4J initialises it. */
    void moments() throws Exception {
        Map<String, Map<String, Double>> moments = new LinkedHashMap<>();
        Network.initialised(subject.configuration.call()).model.paramTable().forEach((name, array) -> {
            double[] values = Tensor.of(array).values;
            DoubleSummaryStatistics summary = Arrays.stream(values).summaryStatistics();
            double mean = summary.getAverage();
            Map<String, Double> entry = new LinkedHashMap<>();
            entry.put("mean", mean);
            entry.put("std", Math.sqrt(Arrays.stream(values).map(v -> (v - mean) * (v - mean)).sum() / values.length));
            entry.put("min", summary.getMin());
            entry.put("max", summary.getMax());
            moments.put(name, entry);
        });
        recording.facts.put("moments", moments);
    }
}
