import java.awt.image.BufferedImage;
import java.io.*;
import java.nio.file.*;
import java.util.*;
import javax.imageio.ImageIO;
import org.datavec.api.io.labels.ParentPathLabelGenerator;
import org.datavec.api.records.reader.*;
import org.datavec.api.records.reader.impl.csv.*;
import org.datavec.api.records.reader.impl.transform.TransformProcessRecordReader;
import org.datavec.api.split.*;
import org.datavec.api.transform.TransformProcess;
import org.datavec.api.transform.condition.ConditionOp;
import org.datavec.api.transform.condition.column.*;
import org.datavec.api.transform.schema.Schema;
import org.datavec.api.transform.transform.time.DeriveColumnsFromTimeTransform;
import org.datavec.api.writable.DoubleWritable;
import org.datavec.image.recordreader.ImageRecordReader;
import org.deeplearning4j.datasets.datavec.*;
import org.deeplearning4j.earlystopping.*;
import org.deeplearning4j.earlystopping.scorecalc.DataSetLossCalculator;
import org.deeplearning4j.earlystopping.termination.MaxEpochsTerminationCondition;
import org.deeplearning4j.earlystopping.trainer.EarlyStoppingTrainer;
import org.deeplearning4j.iterator.CnnSentenceDataSetIterator;
import org.deeplearning4j.iterator.provider.CollectionLabeledSentenceProvider;
import org.deeplearning4j.models.embeddings.loader.WordVectorSerializer;
import org.deeplearning4j.models.word2vec.Word2Vec;
import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.text.sentenceiterator.CollectionSentenceIterator;
import org.deeplearning4j.text.tokenization.tokenizer.preprocessor.CommonPreprocessor;
import org.deeplearning4j.text.tokenization.tokenizerfactory.*;
import org.deeplearning4j.util.ModelSerializer;
import org.joda.time.*;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.preprocessor.*;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.*;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** Four whole systems, from raw files on. Each leaves its files, its zip, its outputs and its weights after one more update. */
public class Systems {
    static final Random RANDOM = new Random(0);
    static Path out;

    public static void main(String[] folders) throws Exception {
        out = Path.of(folders[1]);
        table();
        sentences();
        photos();
        series();
    }

    static void table() throws Exception {
        List<String> plans = List.of("gold", "basic", "pro"), outcomes = List.of("stay", "churn", "upgrade");
        StringBuilder text = new StringBuilder("id,when,plan,amount,age,branch,outcome\n");
        for (int row = 0; row < 24; row++) {
            int plan = RANDOM.nextInt(3);
            text.append(String.format(Locale.US, "c%d,%02d/%02d/2021 %02d:15,%s,%s,%d,7,%s\n", row, 1 + RANDOM.nextInt(28), 1 + RANDOM.nextInt(12),
                4 + RANDOM.nextInt(20), plans.get(plan), row == 2 ? "" : String.format(Locale.US, "%.2f", 90 * RANDOM.nextDouble()),
                row == 5 || row == 9 ? 12 : 20 + RANDOM.nextInt(50), outcomes.get((plan + 1) % 3)));
        }
        Files.writeString(file("table/raw.csv").toPath(), text);
        Schema schema = new Schema.Builder().addColumnsString("id", "when").addColumnCategorical("plan", plans).addColumnDouble("amount")
            .addColumnsInteger("age", "branch").addColumnCategorical("outcome", outcomes).build();
        TransformProcess process = new TransformProcess.Builder(schema).filter(new IntegerColumnCondition("age", ConditionOp.LessThan, 18))
            .conditionalReplaceValueTransform("amount", new DoubleWritable(40), new StringColumnCondition("amount", ConditionOp.Equal, ""))
            .stringToTimeTransform("when", "dd/MM/yyyy HH:mm", DateTimeZone.forID("Europe/Berlin"))
            .transform(new DeriveColumnsFromTimeTransform.Builder("when").addIntegerDerivedColumn("hour", DateTimeFieldType.hourOfDay())
                .addIntegerDerivedColumn("day", DateTimeFieldType.dayOfWeek()).build())
            .removeColumns("id", "when").categoricalToOneHot("plan").categoricalToInteger("outcome").build();
        Files.writeString(file("table/transform.json").toPath(), process.toJson());
        RecordReader reader = new TransformProcessRecordReader(new CSVRecordReader(1), process);
        reader.initialize(new FileSplit(file("table/raw.csv")));
        DataSet data = new RecordReaderDataSetIterator(reader, 99, 8, 3).next();
        MultiLayerNetwork network = finish("table", data, new NormalizerStandardize(), InputType.feedForward(8),
            new DenseLayer.Builder().nOut(5).build(), softmax(3));

        File zip = file("table/objects.zip");
        Files.copy(file("table/model.zip").toPath(), zip.toPath());
        Map<String, Object> objects = new LinkedHashMap<>();
        objects.put("labels", new ArrayList<>(outcomes));
        objects.put("transform", process.toJson());
        objects.put("text", "né \0 \uD83D\uDE00");
        objects.put("lists", new LinkedList<>(List.of(List.of("a", "b"), Arrays.asList("c", null), new String[] {"d"},
            Collections.unmodifiableList(new ArrayList<>(List.of("e"))), Collections.singletonList("f"), new Vector<>(List.of("g")))));
        objects.put("maps", new ArrayList<>(List.of(new HashMap<>(Map.of(1, "a")), new LinkedHashMap<>(Map.of("b", 2.5)), new TreeMap<>(Map.of("c", true)), Map.of("d", 4L))));
        objects.put("other", new Date(0));
        for (var entry : objects.entrySet()) ModelSerializer.addObjectToFile(zip, entry.getKey(), entry.getValue());

        network.setEpochCount(5);
        var batches = new org.deeplearning4j.datasets.iterator.ExistingDataSetIterator(List.of(data));
        var result = new EarlyStoppingTrainer(new EarlyStoppingConfiguration.Builder<MultiLayerNetwork>().scoreCalculator(new DataSetLossCalculator(batches, true))
            .epochTerminationConditions(new MaxEpochsTerminationCondition(3)).build(), network, batches).fit();
        save("table/stopping", Nd4j.createFromArray(result.getBestModelEpoch(), result.getBestModel().getEpochCount(), network.getEpochCount(), result.getTotalEpochs()));
    }

    static void sentences() throws Exception {
        String[] words = "The film, was GOOD! dull plot really (very) café rare".split(" ");
        List<String> texts = new ArrayList<>(), labels = new ArrayList<>(), lines = new ArrayList<>();
        for (int row = 0; row < 12; row++) {
            texts.add(String.join(" ", RANDOM.ints(3 + row % 2 * 2, 0, 9).mapToObj(n -> words[n]).toList()) + (row == 4 ? " rare" : ""));
            labels.add(texts.get(row).contains("GOOD") ? "pos" : "neg");
            lines.add(labels.get(row) + "\t" + texts.get(row));
        }
        Files.write(file("sentences/raw.tsv").toPath(), lines);
        TokenizerFactory tokens = new DefaultTokenizerFactory();
        tokens.setTokenPreProcessor(new CommonPreprocessor());
        Word2Vec vectors = new Word2Vec.Builder().minWordFrequency(2).layerSize(4).seed(1).workers(1)
            .iterate(new CollectionSentenceIterator(texts)).tokenizerFactory(tokens).build();
        vectors.fit();
        WordVectorSerializer.writeWord2VecModel(vectors, file("sentences/vectors.zip"));
        CnnSentenceDataSetIterator iterator = new CnnSentenceDataSetIterator.Builder().wordVectors(vectors).tokenizerFactory(tokens)
            .sentenceProvider(new CollectionLabeledSentenceProvider(texts, labels, null)).maxSentenceLength(256).build();
        finish("sentences", iterator.next(), null, null,
            new ConvolutionLayer.Builder().kernelSize(3, 4).stride(1, 4).convolutionMode(ConvolutionMode.Same).nIn(1).nOut(5).build(),
            new GlobalPoolingLayer(PoolingType.MAX), softmax(2));
        MultiLayerNetwork saved = MultiLayerNetwork.load(file("sentences/model.zip"), false);
        save("sentences/output", Nd4j.vstack(texts.stream().map(text -> saved.output(iterator.loadSingleSentence(text))).toList()));
    }

    static void photos() throws Exception {
        List<java.net.URI> files = new ArrayList<>();
        for (int index = 0; index < 4; index++) {
            BufferedImage image = new BufferedImage(11 + 3 * index, 13, BufferedImage.TYPE_INT_RGB);
            for (int x = 0; x < image.getWidth(); x++) for (int y = 0; y < 13; y++) image.setRGB(x, y, RANDOM.nextInt() & (index < 2 ? 0xff7f7f : 0x7f7fff));
            File file = file("photos/raw/" + (index < 2 ? "cat/" : "dog/") + index + ".jpg");
            ImageIO.write(image, "jpg", file);
            files.add(file.toURI());
        }
        RecordReader reader = new ImageRecordReader(8, 6, 3, new ParentPathLabelGenerator());
        reader.initialize(new CollectionInputSplit(files));
        finish("photos", new RecordReaderDataSetIterator(reader, 99, 1, 2).next(), new ImagePreProcessingScaler(-1, 1), InputType.convolutional(8, 6, 3),
            new ConvolutionLayer.Builder(3, 3).nOut(5).build(), new GlobalPoolingLayer(PoolingType.AVG), softmax(2));
    }

    static void series() throws Exception {
        List<SequenceRecordReader> readers = List.of(new CSVSequenceRecordReader(1, ","), new CSVSequenceRecordReader(1, ","));
        for (int index = 8; index < 12; index++) {
            StringBuilder steps = new StringBuilder("wind,rain\n");
            for (int step = 0; step < 3 + index % 2; step++) steps.append(RANDOM.nextInt(900) / 10.0 + "," + RANDOM.nextInt(9) + "\n");
            Files.writeString(file("series/raw/features/" + index + ".csv").toPath(), steps);
            Files.writeString(file("series/raw/labels/" + index + ".csv").toPath(), "level\n" + RANDOM.nextInt(50) / 10.0 + "\n");
        }
        readers.get(0).initialize(new NumberedFileInputSplit(out.toAbsolutePath() + "/series/raw/features/%d.csv", 8, 11));
        readers.get(1).initialize(new NumberedFileInputSplit(out.toAbsolutePath() + "/series/raw/labels/%d.csv", 8, 11));
        DataSet data = new SequenceRecordReaderDataSetIterator(readers.get(0), readers.get(1), 99, -1, true, SequenceRecordReaderDataSetIterator.AlignmentMode.ALIGN_END).next();
        DataNormalization normalizer = new NormalizerMinMaxScaler(-1, 1);
        normalizer.fitLabel(true);
        finish("series", data, normalizer, InputType.recurrent(2), new LSTM.Builder().nOut(3).build(),
            new RnnOutputLayer.Builder(LossFunction.MSE).nOut(1).activation(Activation.IDENTITY).build());
    }

    static Layer softmax(int classes) {
        return new OutputLayer.Builder(LossFunction.MCXENT).nIn(5).nOut(classes).activation(Activation.SOFTMAX).build();
    }

    static MultiLayerNetwork finish(String name, DataSet data, DataNormalization normalizer, InputType input, Layer... layers) throws Exception {
        var list = new NeuralNetConfiguration.Builder().seed(1).activation(Activation.TANH).updater(new Sgd(0.3)).list(layers);
        MultiLayerNetwork network = new MultiLayerNetwork((input == null ? list : list.setInputType(input)).build());
        network.init();
        if (normalizer != null) normalizer.fit(data);
        ByteArrayOutputStream fresh = new ByteArrayOutputStream(); // use would overwrite a constant column's deviation
        var serializer = org.nd4j.linalg.dataset.api.preprocessor.serializer.NormalizerSerializer.getDefault();
        if (normalizer != null) serializer.write(normalizer, fresh);
        if (normalizer != null) normalizer.transform(data);
        for (int update = 0; update < 30; update++) network.fit(data);
        File zip = file(name + "/model.zip");
        network.save(zip);
        if (normalizer != null) ModelSerializer.addNormalizerToModel(zip, serializer.restore(new ByteArrayInputStream(fresh.toByteArray())));
        INDArray output = network.output(data.getFeatures(), false, data.getFeaturesMaskArray(), null);
        if (normalizer != null && normalizer.isFitLabel()) normalizer.revertLabels(output, data.getFeaturesMaskArray());
        save(name + "/output", output);
        network.fit(data);
        save(name + "/tuned", network.params());
        return network;
    }

    static File file(String name) throws IOException {
        Files.createDirectories(out.resolve(name).getParent());
        return out.resolve(name).toFile();
    }

    static void save(String name, INDArray array) throws Exception {
        Nd4j.writeAsNumpy(array.dup('c'), file(name + ".npy"));
    }
}
