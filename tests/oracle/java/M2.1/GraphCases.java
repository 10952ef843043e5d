import org.deeplearning4j.nn.conf.ComputationGraphConfiguration;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration.GraphBuilder;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.RNNFormat;
import org.deeplearning4j.nn.conf.graph.*;
import org.deeplearning4j.nn.conf.graph.rnn.DuplicateToTimeSeriesVertex;
import org.deeplearning4j.nn.conf.graph.rnn.LastTimeStepVertex;
import org.deeplearning4j.nn.conf.graph.rnn.ReverseTimeSeriesVertex;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.misc.FrozenLayer;
import org.deeplearning4j.nn.conf.layers.misc.FrozenLayerWithBackprop;
import org.deeplearning4j.nn.conf.layers.recurrent.SimpleRnn;
import org.deeplearning4j.nn.conf.preprocessor.CnnToFeedForwardPreProcessor;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.transferlearning.FineTuneConfiguration;
import org.deeplearning4j.nn.transferlearning.TransferLearning;
import org.deeplearning4j.nn.weights.WeightInit;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.learning.config.Nesterovs;
import org.nd4j.linalg.learning.config.Sgd;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** Vertices, parameter order, frozen layers and transfer learning. */
public class GraphCases {
    private static NeuralNetConfiguration.Builder settings() {
        return new NeuralNetConfiguration.Builder().seed(1).updater(new Sgd(0.05)).activation(Activation.TANH);
    }

    private static Layer dense(int inputs, int outputs) {
        return new DenseLayer.Builder().nIn(inputs).nOut(outputs).build();
    }

    private static Layer squaredError() {
        return new LossLayer.Builder(LossFunction.MSE).activation(Activation.IDENTITY).build();
    }

    public static ComputationGraphConfiguration elementWiseVertices() {
        return settings().graphBuilder().addInputs("left", "right")
                .addLayer("a", dense(5, 4), "left")
                .addLayer("b", dense(2, 4), "right")
                .addLayer("c", dense(2, 4), "right")
                .addVertex("add", new ElementWiseVertex(ElementWiseVertex.Op.Add), "a", "b", "c")
                .addVertex("subtract", new ElementWiseVertex(ElementWiseVertex.Op.Subtract), "b", "a")
                .addVertex("product", new ElementWiseVertex(ElementWiseVertex.Op.Product), "a", "b", "c")
                .addVertex("average", new ElementWiseVertex(ElementWiseVertex.Op.Average), "a", "b", "c")
                .addVertex("max", new ElementWiseVertex(ElementWiseVertex.Op.Max), "a", "b", "c")
                .addLayer("out", squaredError(), "add", "subtract", "product", "average", "max")
                .setOutputs("out")
                .build();
    }

    public static ComputationGraphConfiguration vectorVertices() {
        return settings().graphBuilder().addInputs("left", "right")
                .addVertex("stack", new StackVertex(), "left", "right")
                .addLayer("shared", dense(5, 6), "stack")
                .addVertex("first", new UnstackVertex(0, 2), "shared")
                .addVertex("second", new UnstackVertex(1, 2), "shared")
                .addVertex("distance", new L2Vertex(), "first", "second")
                .addVertex("unit", new L2NormalizeVertex(), "first")
                .addVertex("subset", new SubsetVertex(1, 4), "second")
                .addVertex("scale", new ScaleVertex(-1.5), "subset")
                .addVertex("shift", new ShiftVertex(0.3), "scale")
                .addVertex("merge", new MergeVertex(), "shift", "distance", "unit")
                .addLayer("out", squaredError(), "merge")
                .setOutputs("out")
                .build();
    }

    public static ComputationGraphConfiguration imageVertices() {
        return settings().graphBuilder().addInputs("in")
                .addLayer("dense", dense(2, 40), "in")
                .addVertex("image", new ReshapeVertex(-1, 2, 4, 5), "dense")
                .addLayer("convolution", new ConvolutionLayer.Builder(1, 1).nIn(2).nOut(3).build(), "image")
                .addVertex("merge", new MergeVertex(), "image", "convolution")
                .addVertex("subset", new SubsetVertex(1, 3), "merge")
                .addVertex("unit", new L2NormalizeVertex(), "subset")
                .addVertex("flat", new PreprocessorVertex(new CnnToFeedForwardPreProcessor(4, 5, 3)), "unit")
                .addLayer("out", squaredError(), "flat")
                .setOutputs("out")
                .build();
    }

    public static ComputationGraphConfiguration poolHelper() {
        return settings().graphBuilder().addInputs("in")
                .addLayer("convolution", new ConvolutionLayer.Builder(1, 2).nIn(2).nOut(3).build(), "in")
                .addVertex("helper", new PoolHelperVertex(), "convolution")
                .addLayer("out", new CnnLossLayer.Builder(LossFunction.MSE).build(), "helper")
                .setOutputs("out")
                .build();
    }

    public static ComputationGraphConfiguration encoderDecoder() {
        return settings().graphBuilder().addInputs("target", "source")
                .addVertex("reversed", new ReverseTimeSeriesVertex("source"), "source")
                .addLayer("encoder", new LSTM.Builder().nIn(4).nOut(6).build(), "reversed")
                .addVertex("thought", new LastTimeStepVertex("source"), "encoder")
                .addVertex("repeated", new DuplicateToTimeSeriesVertex("target"), "thought")
                .addLayer("decoder", new SimpleRnn.Builder().nIn(8).nOut(5).build(), "target", "repeated")
                .addLayer("words", new RnnOutputLayer.Builder().dataFormat(RNNFormat.NCW).nIn(5).nOut(4).build(),
                        "decoder")
                .addLayer("topic", new OutputLayer.Builder(LossFunction.MSE).nIn(6).nOut(2)
                        .activation(Activation.IDENTITY).build(), "thought")
                .setOutputs("words", "topic")
                .build();
    }

    public static ComputationGraphConfiguration maskedEncoderDecoder() {
        return encoderDecoder();
    }

    /** The consumers of "fork" are numbered 14 to 17, which a Java hash set lists as 16, 17, 14, 15. */
    public static ComputationGraphConfiguration hashedOrder() {
        GraphBuilder graph = settings().updater(new Adam(0.01)).graphBuilder().addInputs("shift0");
        for (int i = 1; i <= 12; i++) {
            graph.addVertex("shift" + i, new ShiftVertex(0.01), "shift" + (i - 1));
        }
        return graph.addLayer("fork", dense(5, 4), "shift12")
                .addLayer("a", dense(4, 2), "fork")
                .addLayer("b", dense(4, 2), "fork")
                .addLayer("c", dense(4, 2), "fork")
                .addLayer("d", dense(4, 2), "fork")
                .addLayer("out", new OutputLayer.Builder().nIn(8).nOut(6).build(), "a", "b", "c", "d")
                .setOutputs("out")
                .build();
    }

    public static MultiLayerConfiguration frozenLayers() {
        return settings().updater(new Adam(0.01)).l2(0.05).list()
                .layer(new FrozenLayer(new DenseLayer.Builder().nOut(6).dropOut(0.5).build()))
                .layer(new FrozenLayer(new BatchNormalization.Builder().build()))
                .layer(new DenseLayer.Builder().nOut(7).build())
                .layer(new FrozenLayerWithBackprop(new DenseLayer.Builder().nOut(2).build()))
                .layer(new OutputLayer.Builder().nOut(4).build())
                .setInputType(InputType.feedForward(5))
                .build();
    }

    public static MultiLayerConfiguration frozenWithBackprop() {
        return settings().updater(new Adam(0.01)).list()
                .layer(dense(5, 7))
                .layer(new FrozenLayerWithBackprop(dense(7, 2)))
                .layer(new OutputLayer.Builder().nIn(2).nOut(4).build())
                .build();
    }

    public static ComputationGraphConfiguration frozenBranches() {
        return settings().updater(new Nesterovs(0.05, 0.8)).graphBuilder().addInputs("in")
                .addLayer("free", dense(5, 6), "in")
                .addLayer("frozen", new FrozenLayer(dense(5, 2)), "in")
                .addVertex("scale", new FrozenVertex(new ScaleVertex(2)), "frozen")
                .addLayer("out", new OutputLayer.Builder().nIn(8).nOut(4).build(), "free", "scale")
                .setOutputs("out")
                .build();
    }

    public static MultiLayerConfiguration transferredStack() {
        return settings().l2(0.05).list()
                .layer(dense(5, 6))
                .layer(dense(6, 2))
                .layer(dense(2, 7))
                .layer(dense(7, 3))
                .layer(new OutputLayer.Builder().nIn(3).nOut(4).build())
                .build();
    }

    public static MultiLayerNetwork transferStack(MultiLayerNetwork source) {
        return new TransferLearning.Builder(source)
                .fineTuneConfiguration(new FineTuneConfiguration.Builder().seed(2).updater(new Adam(0.01)).build())
                .setFeatureExtractor(0)
                .nOutReplace(2, 5, WeightInit.RELU)
                .removeOutputLayer()
                .addLayer(new OutputLayer.Builder(LossFunction.MSE).nIn(3).nOut(2).activation(Activation.TANH).build())
                .build();
    }

    public static ComputationGraphConfiguration transferredGraph() {
        return settings().l2(0.05).graphBuilder().addInputs("in")
                .addLayer("stem", dense(5, 6), "in")
                .addLayer("left", dense(6, 2), "stem")
                .addLayer("right", dense(6, 2), "stem")
                .addVertex("sum", new ElementWiseVertex(ElementWiseVertex.Op.Add), "left", "right")
                .addLayer("neck", dense(2, 7), "sum")
                .addLayer("head", dense(7, 3), "neck")
                .addLayer("out", new OutputLayer.Builder().nIn(3).nOut(4).build(), "head")
                .setOutputs("out")
                .build();
    }

    public static ComputationGraph transferGraph(ComputationGraph source) {
        return new TransferLearning.GraphBuilder(source)
                .fineTuneConfiguration(new FineTuneConfiguration.Builder().seed(2).updater(new Adam(0.01)).build())
                .setFeatureExtractor("left")
                .nOutReplace("neck", 5, WeightInit.RELU)
                .removeVertexAndConnections("out")
                .addLayer("labels", new OutputLayer.Builder().nIn(3).nOut(6).build(), "head")
                .setOutputs("labels")
                .build();
    }

    public static MultiLayerConfiguration externalErrors() {
        return settings().updater(new Adam(0.01)).l2(0.05).list().layer(dense(5, 6)).layer(dense(6, 4)).build();
    }

    public static ComputationGraphConfiguration externalGraphErrors() {
        return settings().updater(new Nesterovs(0.05, 0.8)).graphBuilder().addInputs("in")
                .addLayer("steps", new SimpleRnn.Builder().nIn(2).nOut(5).build(), "in")
                .addLayer("more", new LSTM.Builder().nIn(5).nOut(4).build(), "steps")
                .addVertex("last", new LastTimeStepVertex("in"), "steps")
                .addLayer("summary", dense(5, 6), "last")
                .setOutputs("more", "summary")
                .build();
    }
}
