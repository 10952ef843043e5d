import java.util.Arrays;
import org.deeplearning4j.nn.gradient.Gradient;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.nd4j.common.primitives.Pair;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.adapter.SingletonDataSetIterator;

/** What only the newest release records. */
final class Procedures {
    private Procedures() {}

    /** Makes each fit a whole epoch, so that the epoch count moves. */
    static void epochs(Recorder recorder) throws Exception {
        recorder.recording.facts.put("fit_is_epoch", true);
        recorder.scoring();
        recorder.fitting(network -> network.stack.fit(new SingletonDataSetIterator(recorder.batch.dataSet())));
    }

    /** Backpropagates random errors from the outputs and applies the updater by hand, with the same errors each time. */
    static void externalErrors(Recorder recorder) throws Exception {
        Recording recording = recorder.recording;
        Batch batch = recorder.batch;
        Tensor[] errors = Arrays.stream(recorder.fresh().outputs(batch))
                .map(output -> Tensor.filled(output.shape, output.float64, recorder.random::nextGaussian))
                .toArray(Tensor[]::new);
        recording.put("error", errors);
        Network network = recorder.fresh();
        LayerWorkspaceMgr heap = LayerWorkspaceMgr.noWorkspaces();
        int examples = batch.inputs[0].shape[0];
        for (int step = 0; step < Recorder.FITS; step++) {
            Gradient gradient;
            if (network.graph == null) {
                network.stack.setInput(Batch.first(batch.inputs));
                network.stack.feedForward(true, false);
                Pair<Gradient, INDArray> result = network.stack.backpropGradient(Batch.first(errors), heap);
                gradient = result.getFirst();
                if (step == 0) {
                    recording.put("error_input_gradient", Tensor.of(result.getSecond()));
                }
            } else {
                network.graph.feedForward(Batch.copies(batch.inputs), true, false);
                gradient = network.graph.backpropGradient(Batch.copies(errors));
            }
            if (step == 0) {
                recording.put("error_gradient", Tensor.of(gradient.gradient()).flat());
            }
            if (network.graph == null) {
                network.stack.getUpdater().update(network.stack, gradient, step, 0, examples, heap);
            } else {
                network.graph.getUpdater().update(gradient, step, 0, examples, heap);
            }
            INDArray parameters = network.model.params();
            parameters.subi(gradient.gradient().reshape(parameters.shape()));
        }
        recording.put("error_trained_parameters", network.parameters());
    }
}
