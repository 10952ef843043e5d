import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.constraint.MaxNormConstraint;
import org.deeplearning4j.nn.conf.distribution.OrthogonalDistribution;
import org.deeplearning4j.nn.conf.distribution.UniformDistribution;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.misc.FrozenLayer;
import org.deeplearning4j.nn.conf.layers.objdetect.Yolo2OutputLayer;
import org.deeplearning4j.nn.conf.layers.recurrent.Bidirectional;
import org.deeplearning4j.nn.conf.layers.recurrent.SimpleRnn;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.learning.config.Nesterovs;
import org.nd4j.linalg.learning.config.RmsProp;
import org.nd4j.linalg.learning.config.Sgd;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;
import org.nd4j.linalg.lossfunctions.impl.LossMSE;
import org.nd4j.linalg.schedule.ExponentialSchedule;
import org.nd4j.linalg.schedule.ScheduleType;

/** The scalar penalties of 1.0.0-beta3, its two update pipelines, and the layouts of its day. */
public class Cases {
    private static NeuralNetConfiguration.Builder settings() {
        return new NeuralNetConfiguration.Builder().seed(1).updater(new Sgd(0.05)).activation(Activation.TANH);
    }

    private static MultiLayerConfiguration pipeline(boolean legacy) {
        return settings().legacyBatchScaledL2(legacy).l1(0.01).l2(0.05).list()
                .layer(new DenseLayer.Builder().nIn(5).nOut(3).updater(new Adam(0.02, 0.8, 0.9, 0.01)).build())
                .layer(new DenseLayer.Builder().nOut(4).updater(new Nesterovs(0.05, 0.7)).l2Bias(0.1).build())
                .layer(new DenseLayer.Builder().nOut(6).gradientNormalizationThreshold(0.2)
                        .gradientNormalization(GradientNormalization.ClipL2PerLayer).build())
                .layer(new OutputLayer.Builder().nOut(2).biasUpdater(new RmsProp(0.02, 0.8, 0.01)).build())
                .build();
    }

    public static MultiLayerConfiguration defaultPipeline() {
        return pipeline(false);
    }

    public static MultiLayerConfiguration legacyPipeline() {
        return pipeline(true);
    }

    public static MultiLayerConfiguration images() {
        return settings().list()
                .layer(new ConvolutionLayer.Builder(3, 2).stride(1, 2).nOut(4).build())
                .layer(new BatchNormalization.Builder().eps(0.01).decay(0.7).build())
                .layer(new SubsamplingLayer.Builder(PoolingType.MAX).kernelSize(2, 3).stride(1, 2).padding(1, 1).build())
                .layer(new SubsamplingLayer.Builder(PoolingType.AVG).kernelSize(3, 2).stride(2, 2).padding(1, 1).build())
                .layer(new OutputLayer.Builder().nOut(5).build())
                .setInputType(InputType.convolutional(6, 9, 2))
                .build();
    }

    public static MultiLayerConfiguration convolutionKinds() {
        return settings().list()
                .layer(new DepthwiseConvolution2D.Builder(3, 2).depthMultiplier(2).nIn(2).nOut(4).build())
                .layer(new SeparableConvolution2D.Builder(2, 3).depthMultiplier(2).nIn(4).nOut(3).build())
                .layer(new Deconvolution2D.Builder(3, 2).stride(1, 2).nIn(3).nOut(2).build())
                .layer(new CnnLossLayer.Builder(LossFunction.MSE).build())
                .build();
    }

    public static MultiLayerConfiguration sequences() {
        return settings().list()
                .layer(new Convolution1DLayer.Builder(3).nOut(5).build())
                .layer(new Bidirectional(new LSTM.Builder().nOut(3).build()))
                .layer(new BatchNormalization.Builder().build())
                .layer(new RnnOutputLayer.Builder().nOut(2).build())
                .setInputType(InputType.recurrent(2, 9))
                .build();
    }

    public static MultiLayerConfiguration gappedRnn() {
        return settings().list()
                .layer(new SimpleRnn.Builder().nIn(2).nOut(5).build())
                .layer(new RnnOutputLayer.Builder().nOut(4).build())
                .build();
    }

    public static MultiLayerConfiguration truncated() {
        return settings().list()
                .layer(new LSTM.Builder().nIn(2).nOut(5).build())
                .layer(new RnnOutputLayer.Builder().nOut(4).build())
                .backpropType(BackpropType.TruncatedBPTT).tBPTTLength(3)
                .build();
    }

    public static ComputationGraphConfiguration graph() {
        return settings().updater(new Adam(new ExponentialSchedule(ScheduleType.ITERATION, 0.02, 0.8)))
                .graphBuilder().addInputs("in")
                .addLayer("frozen", new FrozenLayer(new DenseLayer.Builder().nIn(5).nOut(3).build()), "in")
                .addLayer("free", new DenseLayer.Builder().nIn(5).nOut(4).weightInit(new UniformDistribution(-1, 1))
                        .constrainWeights(new MaxNormConstraint(0.9, 0)).build(), "in")
                .addLayer("out", new OutputLayer.Builder(new LossMSE(Nd4j.create(new float[] {0.5f, 2f})))
                        .nIn(7).nOut(2).activation(Activation.IDENTITY).build(), "frozen", "free")
                .setOutputs("out")
                .build();
    }

    public static MultiLayerConfiguration orthogonal() {
        return settings().weightInit(new OrthogonalDistribution(2)).list()
                .layer(new DenseLayer.Builder().nIn(15).nOut(6).build())
                .layer(new OutputLayer.Builder().nOut(9).build())
                .build();
    }

    public static MultiLayerConfiguration yolo() {
        INDArray priors = Nd4j.create(new float[] {1.2f, 0.8f, 1.6f, 2.3f}, new int[] {2, 2});
        return settings().updater(new Sgd(0.005)).list()
                .layer(new ConvolutionLayer.Builder(2, 3).nOut(16).build())
                .layer(new Yolo2OutputLayer.Builder().boundingBoxPriors(priors).build())
                .setInputType(InputType.convolutional(4, 7, 2))
                .build();
    }
}
