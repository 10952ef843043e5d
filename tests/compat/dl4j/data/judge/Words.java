import java.io.*;
import java.nio.file.*;
import java.util.*;
import org.datavec.api.transform.serde.JsonMappers;
import org.deeplearning4j.bagofwords.vectorizer.*;
import org.deeplearning4j.iterator.CnnSentenceDataSetIterator;
import org.deeplearning4j.iterator.CnnSentenceDataSetIterator.*;
import org.deeplearning4j.iterator.provider.CollectionLabeledSentenceProvider;
import org.deeplearning4j.models.embeddings.loader.WordVectorSerializer;
import org.deeplearning4j.models.embeddings.wordvectors.WordVectors;
import org.deeplearning4j.models.paragraphvectors.ParagraphVectors;
import org.deeplearning4j.models.sequencevectors.serialization.VocabWordFactory;
import org.deeplearning4j.models.word2vec.Word2Vec;
import org.deeplearning4j.text.sentenceiterator.CollectionSentenceIterator;
import org.deeplearning4j.text.tokenization.tokenizer.TokenPreProcess;
import org.deeplearning4j.text.tokenization.tokenizer.preprocessor.*;
import org.deeplearning4j.text.tokenization.tokenizerfactory.*;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;

/** Records every file that WordVectorSerializer writes, and what the tokenisers, iterator and vectorisers make. */
public class Words {
    static final List<String> SENTENCES = List.of(
        "The café was GOOD, really good!", "the\tfilm (1999) was dull; 42 dull\u00a0endings.", "zzz qqq",
        "Naïve kings walked slowly \uD83D\uDE00 -- it's a film/café café", "a good film was the best of the films we saw in ages and ages, the film");
    static final List<String> LABELS = List.of("pos", "neg", "odd", "neg", "pos");
    static final Map<String, Object> FACTS = new TreeMap<>();
    static Path out;

    public static void main(String[] folders) throws Exception {
        out = Path.of(folders[1]);
        FACTS.put("sentences", SENTENCES);
        FACTS.put("labels", LABELS);
        tokens();
        vectorFiles();
        iterators();
        vectorizers();
        Files.writeString(out.resolve("facts.json"), JsonMappers.getMapper().writeValueAsString(FACTS));
    }

    static TokenizerFactory with(TokenizerFactory factory, TokenPreProcess step) {
        factory.setTokenPreProcessor(step);
        return factory;
    }

    static TokenizerFactory common() {
        return with(new DefaultTokenizerFactory(), new CommonPreprocessor());
    }

    static void tokens() {
        Map.of("plain", new DefaultTokenizerFactory(), "common", common(),
            "composite", with(new DefaultTokenizerFactory(), new CompositePreProcessor(new LowCasePreProcessor(), new EndingPreProcessor())),
            "grams", with(new NGramTokenizerFactory(common(), 1, 2), new LowCasePreProcessor()),
            "bareGrams", new NGramTokenizerFactory(common(), 2, 3)
        ).forEach((name, factory) -> FACTS.put("tokens " + name, SENTENCES.stream().map(s -> factory.create(s).getTokens()).toArray()));
    }

    static Word2Vec trained(TokenizerFactory factory, boolean unknown) {
        Word2Vec model = new Word2Vec.Builder().minWordFrequency(2).layerSize(3).seed(1).workers(1).useUnknown(unknown)
            .iterate(new CollectionSentenceIterator(SENTENCES)).tokenizerFactory(factory).build();
        model.fit();
        return model;
    }

    static void table(String name, WordVectors model) {
        Map<String, double[]> table = new TreeMap<>();
        for (Object word : model.vocab().words()) table.put((String) word, model.getWordVector((String) word));
        FACTS.put(name, table);
    }

    static void vectorFiles() throws Exception {
        Word2Vec model = trained(with(new NGramTokenizerFactory(common(), 1, 2), new CommonPreprocessor()), false);
        Files.createDirectories(out.resolve("words"));
        table("words", model);
        WordVectorSerializer.writeWord2VecModel(model, file("words/model.zip"));
        WordVectorSerializer.writeWordVectors(model, file("words/plain.txt"));
        WordVectorSerializer.writeWordVectors(model.lookupTable(), file("words/table.txt"));
        WordVectorSerializer.writeWord2Vec(model, new FileOutputStream(file("words/binary.zip")));
        WordVectorSerializer.writeFullModel(model, file("words/full.txt").getPath());
        List<String> lines = Files.readAllLines(out.resolve("words/full.txt"));
        lines.set(1, lines.get(1).substring(0, 200)); // 2 MB of the sigmoid's values
        Files.write(out.resolve("words/full.txt"), lines);
        WordVectorSerializer.writeSequenceVectors(model, new VocabWordFactory(), file("words/sequence.txt"));
        WordVectorSerializer.writeLookupTable(model.lookupTable(), file("words/lookup.txt"));
        ParagraphVectors paragraphs = new ParagraphVectors.Builder().minWordFrequency(2).layerSize(3).seed(1).workers(1)
            .iterate(new CollectionSentenceIterator(SENTENCES)).tokenizerFactory(common()).build();
        paragraphs.fit();
        Files.createDirectories(out.resolve("paragraphs"));
        table("paragraphs", paragraphs);
        WordVectorSerializer.writeParagraphVectors(paragraphs, file("paragraphs/model.zip"));
        WordVectorSerializer.writeWordVectors(paragraphs, file("paragraphs/plain.txt"));
    }

    static void iterators() throws Exception {
        WordVectorSerializer.writeWord2VecModel(trained(common(), false), file("known.zip"));
        WordVectorSerializer.writeWord2VecModel(trained(common(), true), file("unknown.zip"));
        batch("default", builder(Format.CNN2D, "known.zip"));
        batch("across", builder(Format.CNN2D, "known.zip").sentencesAlongHeight(false).maxSentenceLength(4).tokenizerFactory(common()));
        batch("zeros", builder(Format.CNN1D, "known.zip").unknownWordHandling(UnknownWordHandling.UseUnknownVector).useNormalizedWordVectors(false));
        batch("unknown", builder(Format.RNN, "unknown.zip").unknownWordHandling(UnknownWordHandling.UseUnknownVector).maxSentenceLength(2));
        Word2Vec model = WordVectorSerializer.readWord2VecModel(file("known.zip"), true);
        save("mean", model.getWordVectorsMean(List.of("good", "zzz", "film"))); // first: wordsNearest rescales the vectors
        FACTS.put("similarity", model.similarity("good", "film"));
        FACTS.put("nearest", model.wordsNearest("good", 3));
    }

    static CnnSentenceDataSetIterator.Builder builder(Format format, String vectors) {
        return new CnnSentenceDataSetIterator.Builder(format).wordVectors(WordVectorSerializer.readWord2VecModel(file(vectors)))
            .sentenceProvider(new CollectionLabeledSentenceProvider(SENTENCES, LABELS, null)).maxSentenceLength(256);
    }

    static void batch(String name, CnnSentenceDataSetIterator.Builder builder) throws Exception {
        CnnSentenceDataSetIterator iterator = builder.build();
        DataSet data = iterator.next();
        save(name + "_features", data.getFeatures());
        save(name + "_labels", data.getLabels());
        if (data.getFeaturesMaskArray() != null) save(name + "_mask", data.getFeaturesMaskArray());
        save(name + "_single", iterator.loadSingleSentence(SENTENCES.get(4)));
    }

    static void vectorizers() throws Exception {
        List<String> corpus = new ArrayList<>(SENTENCES);
        Random random = new Random(0);
        for (int line = 0; line < 30; line++) corpus.add(String.join(" ", random.ints(9, 0, 150).mapToObj(n -> "w" + (char) ('a' + n / 26) + (char) ('a' + n % 26)).toArray(String[]::new)));
        FACTS.put("corpus", corpus);
        TfidfVectorizer tfidf = new TfidfVectorizer.Builder().setMinWordFrequency(1).setStopWords(List.of("a")).allowParallelTokenization(false)
            .setTokenizerFactory(common()).setIterator(new CollectionSentenceIterator(corpus)).build();
        BagOfWordsVectorizer bag = new BagOfWordsVectorizer.Builder().setMinWordFrequency(2).allowParallelTokenization(false)
            .setTokenizerFactory(new DefaultTokenizerFactory()).setIterator(new CollectionSentenceIterator(corpus)).build();
        tfidf.fit();
        bag.fit();
        WordVectorSerializer.writeVocabCache(tfidf.getVocabCache(), file("tfidf.vocab"));
        WordVectorSerializer.writeVocabCache(bag.getVocabCache(), file("bag.vocab"));
        save("tfidf", Nd4j.vstack(corpus.stream().limit(8).map(tfidf::transform).toArray(INDArray[]::new)));
        save("bag", Nd4j.vstack(corpus.stream().limit(8).map(bag::transform).toArray(INDArray[]::new)));
    }

    static File file(String name) {
        return out.resolve(name).toFile();
    }

    static void save(String name, INDArray array) throws Exception {
        Nd4j.writeAsNumpy(array.dup('c'), file(name + ".npy"));
    }
}
