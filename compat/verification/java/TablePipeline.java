import java.io.File;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import org.datavec.api.records.reader.impl.collection.CollectionRecordReader;
import org.datavec.api.records.reader.impl.collection.CollectionSequenceRecordReader;
import org.datavec.api.records.reader.impl.csv.CSVRecordReader;
import org.datavec.api.split.FileSplit;
import org.datavec.api.transform.TransformProcess;
import org.datavec.api.writable.Writable;
import org.deeplearning4j.datasets.datavec.RecordReaderMultiDataSetIterator;
import org.nd4j.linalg.dataset.api.MultiDataSet;

/**
 * The features of table_0, or with "series" of table_0, table_1 and so on. Each has skip_0 lines above its data, goes
 * through the "process" if there is one, and gives the columns whose indices are in "features".
 */
final class TablePipeline {
    static void prepare(Recording request, Recording reply) throws Exception {
        TransformProcess process =
                request.files.containsKey("process") ? TransformProcess.fromJson(request.text("process")) : null;
        boolean isSeries = request.files.containsKey("series");
        List<List<List<Writable>>> tables = new ArrayList<>();
        for (int index = 0; request.files.containsKey("table_" + index); index++) {
            List<List<Writable>> rows = new ArrayList<>();
            for (List<Writable> record : records(request, index)) {
                List<Writable> row = process == null ? record : process.execute(record);
                rows.add(row == null ? null : features(row, request.text("features")));
            }
            if (!rows.removeIf(row -> row == null) || !isSeries) {
                tables.add(rows);
            }
        }
        RecordReaderMultiDataSetIterator.Builder builder =
                new RecordReaderMultiDataSetIterator.Builder(isSeries ? tables.size() : tables.get(0).size());
        if (isSeries) {
            builder.addSequenceReader("raw", new CollectionSequenceRecordReader(tables));
        } else {
            builder.addReader("raw", new CollectionRecordReader(tables.get(0)));
        }
        MultiDataSet data = builder.addInput("raw")
                .sequenceAlignmentMode(RecordReaderMultiDataSetIterator.AlignmentMode.ALIGN_START).build().next();
        reply.put("input_0", Tensor.of(data.getFeatures(0)));
        if (data.getFeaturesMaskArrays() != null && data.getFeaturesMaskArray(0) != null) {
            reply.put("input_mask_0", Tensor.of(data.getFeaturesMaskArray(0)));
        }
    }

    private static List<List<Writable>> records(Recording request, int index) throws Exception {
        File file = File.createTempFile("table", ".csv");
        try (CSVRecordReader reader = new CSVRecordReader(Integer.parseInt(request.text("skip_" + index)), ",")) {
            Files.write(file.toPath(), request.files.get("table_" + index));
            reader.initialize(new FileSplit(file));
            List<List<Writable>> records = new ArrayList<>();
            while (reader.hasNext()) {
                records.add(reader.next());
            }
            return records;
        } finally {
            file.delete();
        }
    }

    private static List<Writable> features(List<Writable> row, String indices) {
        List<Writable> features = new ArrayList<>();
        for (String index : indices.split(" ")) {
            features.add(row.get(Integer.parseInt(index)));
        }
        return features;
    }
}
