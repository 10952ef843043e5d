import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration.GraphBuilder;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration.ListBuilder;
import org.deeplearning4j.nn.conf.graph.AttentionVertex;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.misc.RepeatVector;
import org.deeplearning4j.nn.conf.layers.recurrent.Bidirectional;
import org.deeplearning4j.nn.conf.layers.recurrent.LastTimeStep;
import org.deeplearning4j.nn.conf.layers.recurrent.SimpleRnn;
import org.deeplearning4j.nn.conf.layers.recurrent.TimeDistributed;
import org.deeplearning4j.nn.conf.layers.util.MaskLayer;
import org.deeplearning4j.nn.conf.layers.util.MaskZeroLayer;
import org.deeplearning4j.nn.conf.preprocessor.*;
import org.deeplearning4j.nn.weights.WeightInit;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.learning.config.RmsProp;
import org.nd4j.linalg.learning.config.Sgd;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** Recurrent layers, their wrappers, attention, masks and truncated backpropagation. */
public class RecurrentCases {
    private static NeuralNetConfiguration.Builder settings() {
        return new NeuralNetConfiguration.Builder().seed(1).updater(new Sgd(0.02)).activation(Activation.TANH);
    }

    private static MultiLayerConfiguration labelling(Layer... layers) {
        ListBuilder list = settings().list();
        for (Layer layer : layers) {
            list.layer(layer);
        }
        return list.layer(new RnnOutputLayer.Builder().nOut(4).build()).setInputType(InputType.recurrent(2, 7)).build();
    }

    private static MultiLayerConfiguration classifying(Layer... layers) {
        ListBuilder list = settings().list();
        for (Layer layer : layers) {
            list.layer(layer);
        }
        return list.layer(new OutputLayer.Builder().nOut(4).build()).setInputType(InputType.recurrent(2, 7)).build();
    }

    public static MultiLayerConfiguration recurrentStack() {
        return labelling(
                new LSTM.Builder().nOut(5).build(),
                new GravesLSTM.Builder().nOut(2).forgetGateBiasInit(0.5).activation(Activation.SOFTSIGN)
                        .gateActivationFunction(Activation.HARDSIGMOID).build(),
                new SimpleRnn.Builder().nOut(6).build());
    }

    public static MultiLayerConfiguration maskedRecurrentStack() {
        return recurrentStack();
    }

    public static MultiLayerConfiguration gappedRecurrentStack() {
        return recurrentStack();
    }

    public static MultiLayerConfiguration layerNormRnn() {
        return labelling(new SimpleRnn.Builder().nOut(5).hasLayerNorm(true).build());
    }

    public static MultiLayerConfiguration bidirectionalModes() {
        return labelling(
                new Bidirectional(new LSTM.Builder().nOut(2).build()),
                new Bidirectional(Bidirectional.Mode.ADD, new SimpleRnn.Builder().nOut(5).build()),
                new Bidirectional(Bidirectional.Mode.MUL, new SimpleRnn.Builder().nOut(2).build()),
                new Bidirectional(Bidirectional.Mode.AVERAGE, new GravesLSTM.Builder().nOut(3).build()));
    }

    public static MultiLayerConfiguration maskedBidirectional() {
        return labelling(new Bidirectional(new LSTM.Builder().nOut(5).build()));
    }

    public static MultiLayerConfiguration gravesBidirectional() {
        return labelling(new GravesBidirectionalLSTM.Builder().nOut(5).build());
    }

    public static MultiLayerConfiguration maskedGravesBidirectional() {
        return gravesBidirectional();
    }

    public static MultiLayerConfiguration lastStepOfBidirectional() {
        return classifying(new LastTimeStep(new Bidirectional(new SimpleRnn.Builder().nOut(5).build())));
    }

    public static MultiLayerConfiguration bidirectionalLastSteps() {
        // Global settings do not reach a layer under these two wrappers.
        Layer steps = new SimpleRnn.Builder().nIn(2).nOut(5).weightInit(WeightInit.XAVIER).biasInit(0)
                .activation(Activation.TANH).updater(new Sgd(0.02))
                .gradientNormalization(GradientNormalization.None).build();
        return classifying(new Bidirectional(new LastTimeStep(steps)));
    }

    public static MultiLayerConfiguration labelledMaskZero() {
        return maskZero();
    }

    public static MultiLayerConfiguration maskZero() {
        return labelling(new MaskZeroLayer(new LSTM.Builder().nIn(2).nOut(5).build(), 0.0));
    }

    public static MultiLayerConfiguration stepwiseLayers() {
        return settings().list()
                .layer(new DenseLayer.Builder().nOut(5).build())
                .layer(new SimpleRnn.Builder().nOut(6).build())
                .layer(new ActivationLayer.Builder().activation(Activation.SIGMOID).build())
                .layer(new MaskLayer())
                .layer(new TimeDistributed(new DenseLayer.Builder().nOut(4).build()))
                .layer(new RnnLossLayer.Builder(LossFunction.MCXENT).activation(Activation.SOFTMAX).build())
                .setInputType(InputType.recurrent(2, 7))
                .build();
    }

    public static MultiLayerConfiguration maskedStepwiseLayers() {
        return stepwiseLayers();
    }

    public static MultiLayerConfiguration sequenceBatchNorm() {
        return labelling(new SimpleRnn.Builder().nOut(5).build(), new BatchNormalization.Builder().build());
    }

    public static MultiLayerConfiguration embeddedSequences() {
        return settings().list()
                .layer(new EmbeddingSequenceLayer.Builder().nIn(9).nOut(2).inputLength(7).hasBias(true).build())
                .layer(new LastTimeStep(new LSTM.Builder().nIn(2).nOut(5).build()))
                .layer(new OutputLayer.Builder().nIn(5).nOut(4).build())
                .build();
    }

    public static MultiLayerConfiguration repeatVector() {
        return settings().list()
                .layer(new DenseLayer.Builder().nOut(2).build())
                .layer(new RepeatVector.Builder(6).build())
                .layer(new SimpleRnn.Builder().nOut(7).build())
                .layer(new RnnOutputLayer.Builder(LossFunction.SPARSE_MCXENT).nOut(4).build())
                .setInputType(InputType.feedForward(5))
                .build();
    }

    public static ComputationGraphConfiguration maskedGlobalPooling() {
        GraphBuilder graph = settings().graphBuilder().addInputs("in")
                .addLayer("steps", new SimpleRnn.Builder().nIn(2).nOut(5).build(), "in");
        for (PoolingType type : new PoolingType[] {PoolingType.MAX, PoolingType.AVG, PoolingType.SUM, PoolingType.PNORM}) {
            graph.addLayer("pool" + type, new GlobalPoolingLayer.Builder(type).build(), "steps")
                    .addLayer("out" + type, new LossLayer.Builder(LossFunction.MSE).build(), "pool" + type);
        }
        return graph.setOutputs("outMAX", "outAVG", "outSUM", "outPNORM").build();
    }

    public static MultiLayerConfiguration channelsLastSequences() {
        return settings().list()
                .layer(new LSTM.Builder().dataFormat(RNNFormat.NWC).nOut(5).build())
                .layer(new DenseLayer.Builder().nOut(6).build())
                .layer(new Bidirectional(new SimpleRnn.Builder().dataFormat(RNNFormat.NWC).nOut(1).build()))
                .layer(new RnnOutputLayer.Builder().dataFormat(RNNFormat.NWC).nOut(4).build())
                .setInputType(InputType.recurrent(2, 7, RNNFormat.NWC))
                .build();
    }

    public static MultiLayerConfiguration videoFrames() {
        return settings().list()
                .layer(new ConvolutionLayer.Builder(2, 3).nIn(2).nOut(3).build())
                .layer(new SimpleRnn.Builder().nIn(18).nOut(5).build())
                .layer(new RnnOutputLayer.Builder().dataFormat(RNNFormat.NCW).nIn(5).nOut(4).build())
                .inputPreProcessor(0, new RnnToCnnPreProcessor(3, 5, 2))
                .inputPreProcessor(1, new CnnToRnnPreProcessor(2, 3, 3))
                .build();
    }

    public static MultiLayerConfiguration composedPreprocessors() {
        return settings().list()
                .layer(new ConvolutionLayer.Builder(2, 3).nIn(2).nOut(3).build())
                .layer(new RnnOutputLayer.Builder().dataFormat(RNNFormat.NCW).nIn(18).nOut(4).build())
                .inputPreProcessor(0, new ComposableInputPreProcessor(
                        new RnnToFeedForwardPreProcessor(), new FeedForwardToCnnPreProcessor(3, 5, 2)))
                .inputPreProcessor(1, new ComposableInputPreProcessor(
                        new CnnToFeedForwardPreProcessor(2, 3, 3), new FeedForwardToRnnPreProcessor()))
                .build();
    }

    public static MultiLayerConfiguration selfAttention() {
        return labelling(
                new SelfAttentionLayer.Builder().nOut(6).nHeads(2).headSize(5).projectInput(true).build(),
                new SelfAttentionLayer.Builder().nIn(6).nOut(6).nHeads(1).projectInput(false).build());
    }

    public static MultiLayerConfiguration learnedAttention() {
        return classifying(
                new LearnedSelfAttentionLayer.Builder().nOut(6).nHeads(2).nQueries(5).projectInput(true).build(),
                new GlobalPoolingLayer.Builder(PoolingType.AVG).build());
    }

    public static MultiLayerConfiguration recurrentAttention() {
        return labelling(new RecurrentAttentionLayer.Builder().nOut(6).nHeads(2).projectInput(true).build());
    }

    public static ComputationGraphConfiguration attentionVertex() {
        return settings().graphBuilder().addInputs("queries", "memory")
                .addLayer("keys", new SimpleRnn.Builder().nOut(2).build(), "memory")
                .addVertex("attention", new AttentionVertex.Builder().nInQueries(2).nInKeys(2).nInValues(4)
                        .nHeads(2).nOut(6).projectInput(true).build(), "queries", "keys", "memory")
                .addLayer("out", new RnnOutputLayer.Builder().nOut(4).build(), "attention")
                .setOutputs("out")
                .setInputTypes(InputType.recurrent(2, 7), InputType.recurrent(4, 5))
                .build();
    }

    /** Without an input type, the output layer's format stays null. */
    public static MultiLayerConfiguration unsetOutputFormat() {
        return settings().list()
                .layer(new ActivationLayer.Builder().build())
                .layer(new RnnOutputLayer.Builder().nIn(2).nOut(4).build())
                .build();
    }

    public static MultiLayerConfiguration truncated() {
        return settings().updater(new RmsProp(0.01)).list()
                .layer(new LSTM.Builder().nIn(2).nOut(5).build())
                .layer(new SimpleRnn.Builder().nOut(6).build())
                .layer(new RnnOutputLayer.Builder().nOut(4).build())
                .backpropType(BackpropType.TruncatedBPTT).tBPTTLength(3)
                .build();
    }

    public static ComputationGraphConfiguration truncatedGraph() {
        return settings().l2(0.01).graphBuilder().addInputs("in")
                .addLayer("lstm", new GravesLSTM.Builder().nIn(2).nOut(5).build(), "in")
                .addLayer("rnn", new SimpleRnn.Builder().nIn(2).nOut(3).build(), "in")
                .addLayer("out", new RnnOutputLayer.Builder().dataFormat(RNNFormat.NCW).nIn(8).nOut(4).build(),
                        "lstm", "rnn")
                .setOutputs("out")
                .backpropType(BackpropType.TruncatedBPTT).tBPTTForwardLength(4).tBPTTBackwardLength(2)
                .build();
    }
}
