import java.io.ByteArrayOutputStream;
import java.io.File;
import java.nio.file.Files;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.MultiDataSet;
import org.nd4j.linalg.dataset.api.preprocessor.DataNormalization;
import org.nd4j.linalg.dataset.api.preprocessor.ImagePreProcessingScaler;
import org.nd4j.linalg.dataset.api.preprocessor.MultiDataNormalization;
import org.nd4j.linalg.dataset.api.preprocessor.MultiNormalizerHybrid;
import org.nd4j.linalg.dataset.api.preprocessor.MultiNormalizerMinMaxScaler;
import org.nd4j.linalg.dataset.api.preprocessor.MultiNormalizerStandardize;
import org.nd4j.linalg.dataset.api.preprocessor.Normalizer;
import org.nd4j.linalg.dataset.api.preprocessor.NormalizerMinMaxScaler;
import org.nd4j.linalg.dataset.api.preprocessor.NormalizerStandardize;
import org.nd4j.linalg.dataset.api.preprocessor.serializer.NormalizerSerializer;
import org.nd4j.linalg.factory.Nd4j;

/** Saves a case's batch, and every kind of normaliser fitted to it, with the batch as each transforms it. */
final class DataFiles {
    private DataFiles() {}

    static void single(Recorder recorder) throws Exception {
        Recording recording = recorder.recording;
        ByteArrayOutputStream saved = new ByteArrayOutputStream();
        recorder.batch.dataSet().save(saved);
        recording.files.put("dataset.bin", saved.toByteArray());
        ByteArrayOutputStream array = new ByteArrayOutputStream();
        Nd4j.write(array, recorder.batch.inputs[0].toNd4j().dup('f'));
        recording.files.put("input.bin", array.toByteArray());

        NormalizerStandardize standardize = new NormalizerStandardize();
        single(recorder, "standardize", standardize, false);
        single(recorder, "standardize_labels", new NormalizerStandardize(), true);
        single(recorder, "min_max", new NormalizerMinMaxScaler(), false);
        single(recorder, "min_max_labels", new NormalizerMinMaxScaler(-1, 2), true);
        single(recorder, "image", new ImagePreProcessingScaler(-0.5, 1.5, 4), false);

        File zip = File.createTempFile("model", ".zip");
        try {
            Files.write(zip.toPath(), recording.files.get("model.zip"));
            ModelSerializer.addNormalizerToModel(zip, standardize);
            recording.files.put("normalized.zip", Files.readAllBytes(zip.toPath()));
        } finally {
            zip.delete();
        }
    }

    static void multiple(Recorder recorder) throws Exception {
        ByteArrayOutputStream saved = new ByteArrayOutputStream();
        recorder.batch.multiDataSet().save(saved);
        recorder.recording.files.put("multidataset.bin", saved.toByteArray());

        MultiNormalizerStandardize standardize = new MultiNormalizerStandardize();
        standardize.fitLabel(true);
        multiple(recorder, "multi_standardize_labels", standardize);
        multiple(recorder, "multi_standardize", new MultiNormalizerStandardize());
        MultiNormalizerMinMaxScaler minMax = new MultiNormalizerMinMaxScaler(-1, 2);
        minMax.fitLabel(true);
        multiple(recorder, "multi_min_max_labels", minMax);
        multiple(recorder, "multi_min_max", new MultiNormalizerMinMaxScaler());
        multiple(recorder, "multi_hybrid",
                new MultiNormalizerHybrid().standardizeAllInputs().minMaxScaleInput(1, -1, 2).standardizeOutput(1));
    }

    private static void single(Recorder recorder, String name, DataNormalization normalizer, boolean labels) {
        Recording recording = recorder.recording;
        recording.attempt(name, () -> {
            if (labels) {
                normalizer.fitLabel(true);
            }
            normalizer.fit(recorder.batch.dataSet());
            DataSet data = recorder.batch.dataSet();
            normalizer.transform(data);
            recording.put(name + "_input", Network.tensors(data.getFeatures()));
            recording.put(name + "_label", Network.tensors(data.getLabels()));
            save(recording, name, normalizer);
        });
    }

    private static void multiple(Recorder recorder, String name, MultiDataNormalization normalizer) {
        Recording recording = recorder.recording;
        recording.attempt(name, () -> {
            normalizer.fit(recorder.batch.multiDataSet());
            MultiDataSet data = recorder.batch.multiDataSet();
            normalizer.transform(data);
            recording.put(name + "_input", Network.tensors(data.getFeatures()));
            recording.put(name + "_label", Network.tensors(data.getLabels()));
            save(recording, name, normalizer);
        });
    }

    private static void save(Recording recording, String name, Normalizer<?> normalizer) throws Exception {
        ByteArrayOutputStream saved = new ByteArrayOutputStream();
        NormalizerSerializer.getDefault().write(normalizer, saved);
        recording.files.put(name + ".bin", saved.toByteArray());
    }
}
