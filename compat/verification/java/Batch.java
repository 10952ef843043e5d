import java.util.Arrays;
import java.util.Objects;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.MultiDataSet;

/** One array for each input and output of a network; a mask may be null. */
final class Batch {
    Tensor[] inputs;
    Tensor[] inputMasks;
    Tensor[] labels;
    Tensor[] labelMasks;

    static Batch read(Recording recording, int inputCount, int outputCount) {
        Batch batch = new Batch();
        batch.inputs = recording.arrays("input", inputCount);
        batch.inputMasks = recording.arrays("input_mask", inputCount);
        batch.labels = recording.arrays("label", outputCount);
        batch.labelMasks = recording.arrays("label_mask", outputCount);
        return batch;
    }

    /** Up to count examples, from the one at start, with all the labels. */
    Batch rows(int start, int count) {
        Batch part = new Batch();
        part.inputs = rows(inputs, start, count);
        part.inputMasks = rows(inputMasks, start, count);
        part.labels = labels;
        part.labelMasks = labelMasks;
        return part;
    }

    private static Tensor[] rows(Tensor[] arrays, int start, int count) {
        return Arrays.stream(arrays).map(array -> array == null ? null : array.rows(start, count)).toArray(Tensor[]::new);
    }

    /** Fresh copies; null if there is no array at all, which is how DL4J wants absent masks. */
    static INDArray[] copies(Tensor[] arrays) {
        if (Arrays.stream(arrays).allMatch(Objects::isNull)) {
            return null;
        }
        return Arrays.stream(arrays).map(array -> array == null ? null : array.toNd4j()).toArray(INDArray[]::new);
    }

    static INDArray first(Tensor[] arrays) {
        return arrays[0] == null ? null : arrays[0].toNd4j();
    }

    DataSet dataSet() {
        return new DataSet(first(inputs), first(labels), first(inputMasks), first(labelMasks));
    }

    MultiDataSet multiDataSet() {
        return new MultiDataSet(copies(inputs), copies(labels), copies(inputMasks), copies(labelMasks));
    }
}
