import java.io.ByteArrayInputStream;
import java.io.File;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.deeplearning4j.bagofwords.vectorizer.BagOfWordsVectorizer;
import org.deeplearning4j.bagofwords.vectorizer.TextVectorizer;
import org.deeplearning4j.bagofwords.vectorizer.TfidfVectorizer;
import org.deeplearning4j.iterator.CnnSentenceDataSetIterator;
import org.deeplearning4j.iterator.provider.CollectionLabeledSentenceProvider;
import org.deeplearning4j.models.embeddings.loader.WordVectorSerializer;
import org.deeplearning4j.models.word2vec.VocabWord;
import org.deeplearning4j.models.word2vec.wordstore.VocabCache;
import org.deeplearning4j.text.tokenization.tokenizer.TokenPreProcess;
import org.deeplearning4j.text.tokenization.tokenizerfactory.DefaultTokenizerFactory;
import org.deeplearning4j.text.tokenization.tokenizerfactory.NGramTokenizerFactory;
import org.deeplearning4j.text.tokenization.tokenizerfactory.TokenizerFactory;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;

/** The features of the "texts", which zeros separate: by the sentence iterator given "vectors", else by a vectoriser. */
final class TextPipeline {
    private static final String PREPROCESSORS = "org.deeplearning4j.text.tokenization.tokenizer.preprocessor.";

    static void prepare(Recording request, Recording reply) throws Exception {
        List<String> texts = Arrays.asList(request.text("texts").split("\0", -1));
        if (!request.files.containsKey("vectors")) {
            TextVectorizer vectorizer = vectorizer(request);
            reply.put("input_0", Tensor.of(Nd4j.vstack(texts.stream().map(vectorizer::transform).toArray(INDArray[]::new))));
            return;
        }
        DataSet data = iterator(request, texts).next();
        reply.put("input_0", Tensor.of(data.getFeatures()));
        if (data.getFeaturesMaskArray() != null) {
            reply.put("input_mask_0", Tensor.of(data.getFeaturesMaskArray()));
        }
    }

    private static TokenizerFactory tokenizer(Recording request) throws Exception {
        List<TokenPreProcess> steps = new ArrayList<>();
        for (String name : request.text("preprocessors").split(" ")) {
            if (!name.isEmpty()) {
                steps.add((TokenPreProcess) Class.forName(PREPROCESSORS + name).getConstructor().newInstance());
            }
        }
        int shortest = Integer.parseInt(request.text("shortest")), longest = Integer.parseInt(request.text("longest"));
        TokenizerFactory plain = new DefaultTokenizerFactory();
        TokenizerFactory factory = longest == 1 ? plain : new NGramTokenizerFactory(plain, shortest, longest);
        factory.setTokenPreProcessor(token -> {
            for (TokenPreProcess step : steps) {
                token = step.preProcess(token);
            }
            return token;
        });
        return factory;
    }

    private static TextVectorizer vectorizer(Recording request) throws Exception {
        VocabCache<VocabWord> words = WordVectorSerializer.readVocabCache(new ByteArrayInputStream(request.files.get("counts")));
        return Boolean.parseBoolean(request.text("tfidf"))
                ? new TfidfVectorizer.Builder().setVocab(words).setTokenizerFactory(tokenizer(request)).build()
                : new BagOfWordsVectorizer.Builder().setVocab(words).setTokenizerFactory(tokenizer(request)).build();
    }

    private static CnnSentenceDataSetIterator iterator(Recording request, List<String> texts) throws Exception {
        File file = File.createTempFile("vectors", ".txt");
        try {
            Files.write(file.toPath(), request.files.get("vectors"));
            String axis = request.text("time_axis");
            return new CnnSentenceDataSetIterator.Builder(CnnSentenceDataSetIterator.Format.valueOf(axis.equals("-1") ? "RNN" : "CNN2D"))
                    .wordVectors(WordVectorSerializer.readWord2VecModel(file))
                    .sentenceProvider(new CollectionLabeledSentenceProvider(texts, Collections.nCopies(texts.size(), ""), null))
                    .tokenizerFactory(tokenizer(request))
                    .sentencesAlongHeight(axis.equals("2"))
                    .unknownWordHandling(CnnSentenceDataSetIterator.UnknownWordHandling.valueOf(request.text("unknown")))
                    .useNormalizedWordVectors(Boolean.parseBoolean(request.text("unit_length")))
                    .maxSentenceLength(Integer.parseInt(request.text("most_words")))
                    .minibatchSize(texts.size())
                    .build();
        } finally {
            file.delete();
        }
    }
}
