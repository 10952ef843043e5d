import java.nio.file.*;
import java.util.*;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.preprocessor.*;
import org.nd4j.linalg.factory.Nd4j;

/** Records what the normalisers of one release do in the corners where releases differ. It compiles on them all. */
public class Scalers {
    public static void main(String[] folders) throws Exception {
        Map<String, String> facts = new TreeMap<>();
        // The columns' deviations are 0.8, 0, 0, 8e-6 and 2e-5.
        INDArray seen = Nd4j.create(new float[][] {{1, 0, 5, -1e-5f, -2.5e-5f}, {2, 0, 5, 0, 0}, {3, 0, 5, 1e-5f, 2.5e-5f}});
        Map<String, DataNormalization> fitted = Map.of("standardize", new NormalizerStandardize(), "minMax", new NormalizerMinMaxScaler());
        for (var entry : fitted.entrySet()) {
            entry.getValue().fit(new DataSet(seen.dup(), Nd4j.zeros(3, 1)));
            DataSet fresh = new DataSet(Nd4j.create(new float[][] {{2, 1, 6, 1, 1}}), Nd4j.zeros(1, 1));
            entry.getValue().transform(fresh);
            facts.put(entry.getKey(), shown(fresh.getFeatures()));
        }
        INDArray black = Nd4j.zeros(1, 3, 1, 1), labels = Nd4j.ones(1, 3, 1, 1).muli(51);
        new VGG16ImagePreProcessor().transform(black);
        facts.put("vgg16", shown(black));
        new ImagePreProcessingScaler().transformLabel(labels);
        facts.put("transformLabel", shown(labels));
        DataSet both = new DataSet(Nd4j.ones(1, 3, 1, 1), Nd4j.ones(1, 3, 1, 1).muli(51));
        ImagePreProcessingScaler scaler = new ImagePreProcessingScaler();
        scaler.fitLabel(true);
        scaler.transform(both);
        facts.put("labelsOfDataSet", shown(both.getLabels()));
        StringJoiner json = new StringJoiner(", ", "{", "}");
        facts.forEach((name, values) -> json.add("\"" + name + "\": " + values));
        Files.writeString(Path.of(folders[1], System.getProperty("oracle.release") + ".json"), json.toString());
    }

    static String shown(INDArray array) {
        return Arrays.toString(array.dup('c').data().asFloat());
    }
}
