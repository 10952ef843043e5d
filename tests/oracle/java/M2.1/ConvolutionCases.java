import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration.GraphBuilder;
import org.deeplearning4j.nn.conf.graph.MergeVertex;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.Convolution3D.DataFormat;
import org.deeplearning4j.nn.conf.layers.convolutional.Cropping1D;
import org.deeplearning4j.nn.conf.layers.convolutional.Cropping2D;
import org.deeplearning4j.nn.conf.layers.convolutional.Cropping3D;
import org.deeplearning4j.nn.conf.layers.objdetect.Yolo2OutputLayer;
import org.deeplearning4j.nn.conf.preprocessor.Cnn3DToFeedForwardPreProcessor;
import org.deeplearning4j.nn.conf.preprocessor.FeedForwardToCnn3DPreProcessor;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Nesterovs;
import org.nd4j.linalg.learning.config.Sgd;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** Convolution, pooling and their kin, in one, two and three dimensions. */
public class ConvolutionCases {
    private static NeuralNetConfiguration.Builder settings() {
        return new NeuralNetConfiguration.Builder().seed(1).updater(new Sgd(0.005)).activation(Activation.TANH);
    }

    /** The layers side by side after a shared first layer, each ending in an output of its own. */
    private static ComputationGraphConfiguration branches(InputType input, Layer first, Layer loss, Layer... layers) {
        GraphBuilder graph = settings().graphBuilder().addInputs("in").addLayer("first", first, "in");
        String[] outputs = new String[layers.length];
        for (int i = 0; i < layers.length; i++) {
            outputs[i] = "out" + i;
            graph.addLayer("branch" + i, layers[i], "first").addLayer(outputs[i], loss.clone(), "branch" + i);
        }
        return graph.setOutputs(outputs).setInputTypes(input).build();
    }

    private static ComputationGraphConfiguration images(int height, int width, Layer... layers) {
        return branches(InputType.convolutional(height, width, 1),
                new ConvolutionLayer.Builder(1, 1).nOut(3).activation(Activation.IDENTITY).build(),
                new CnnLossLayer.Builder(LossFunction.MSE).activation(Activation.IDENTITY).build(), layers);
    }

    private static ComputationGraphConfiguration series(Layer... layers) {
        return branches(InputType.recurrent(2, 9),
                new Convolution1DLayer.Builder(1).nOut(5).build(),
                new RnnLossLayer.Builder(LossFunction.MSE).activation(Activation.IDENTITY).build(), layers);
    }

    public static MultiLayerConfiguration leNet() {
        return new NeuralNetConfiguration.Builder().seed(1).updater(new Nesterovs(0.01, 0.9)).l2(0.005).list()
                .layer(new ConvolutionLayer.Builder(3, 2).nOut(4).activation(Activation.RELU).build())
                .layer(new SubsamplingLayer.Builder(PoolingType.MAX).kernelSize(2, 3).stride(2, 2).build())
                .layer(new DenseLayer.Builder().nOut(6).activation(Activation.TANH).build())
                .layer(new OutputLayer.Builder(LossFunction.NEGATIVELOGLIKELIHOOD).nOut(5).build())
                .setInputType(InputType.convolutionalFlat(7, 9, 2))
                .build();
    }

    public static ComputationGraphConfiguration convolutionModes() {
        return images(7, 8,
                new ConvolutionLayer.Builder(3, 2).stride(2, 3).padding(1, 2).nOut(4).build(),
                new ConvolutionLayer.Builder(3, 2).stride(2, 3).convolutionMode(ConvolutionMode.Strict).nOut(4).build(),
                new ConvolutionLayer.Builder(2, 3).stride(3, 2).convolutionMode(ConvolutionMode.Same).nOut(4).build(),
                new ConvolutionLayer.Builder(2, 3).dilation(3, 2).hasBias(false).nOut(4).build(),
                new ConvolutionLayer.Builder(2, 3).dilation(3, 2).stride(2, 3).convolutionMode(ConvolutionMode.Same)
                        .nOut(4).build());
    }

    public static ComputationGraphConfiguration separableConvolutions() {
        return images(6, 7,
                new DepthwiseConvolution2D.Builder(3, 2).stride(1, 2).depthMultiplier(2).nOut(6).build(),
                new DepthwiseConvolution2D.Builder(2, 3).stride(2, 2).dilation(2, 1)
                        .convolutionMode(ConvolutionMode.Same).nOut(3).build(),
                new SeparableConvolution2D.Builder(3, 2).stride(2, 2).padding(1, 0).depthMultiplier(2).nOut(4).build(),
                new SeparableConvolution2D.Builder(2, 3).stride(3, 2).convolutionMode(ConvolutionMode.Same)
                        .hasBias(false).nOut(5).build());
    }

    public static ComputationGraphConfiguration deconvolutions() {
        return images(4, 5,
                new Deconvolution2D.Builder(3, 2).stride(2, 1).padding(1, 0).nOut(2).build(),
                new Deconvolution2D.Builder(2, 3).stride(1, 2).convolutionMode(ConvolutionMode.Same).nOut(2).build(),
                new Deconvolution2D.Builder(2, 3).dilation(2, 1).hasBias(false).nOut(1).build());
    }

    public static ComputationGraphConfiguration pooling() {
        return images(6, 7,
                new SubsamplingLayer.Builder(PoolingType.MAX).kernelSize(3, 2).stride(2, 3).padding(1, 1).build(),
                new SubsamplingLayer.Builder(PoolingType.AVG).kernelSize(3, 2).stride(2, 3).padding(1, 1).build(),
                new SubsamplingLayer.Builder(PoolingType.AVG).kernelSize(3, 2).stride(2, 3).padding(1, 1)
                        .avgPoolIncludePadInDivisor(true).build(),
                new SubsamplingLayer.Builder(PoolingType.PNORM).pnorm(3).kernelSize(2, 3).stride(2, 2).build(),
                new SubsamplingLayer.Builder(PoolingType.MAX).kernelSize(3, 2).stride(2, 2)
                        .convolutionMode(ConvolutionMode.Same).build(),
                new SubsamplingLayer.Builder(PoolingType.AVG).kernelSize(3, 2).stride(2, 2)
                        .convolutionMode(ConvolutionMode.Same).build(),
                new SubsamplingLayer.Builder(PoolingType.MAX).kernelSize(2, 3).stride(1, 1).dilation(3, 2).build());
    }

    public static ComputationGraphConfiguration rearrangements() {
        return images(4, 6,
                new ZeroPaddingLayer.Builder(1, 0, 2, 1).build(),
                new Cropping2D(1, 0, 2, 1),
                new Upsampling2D.Builder().size(new int[] {2, 1}).build(),
                new SpaceToDepthLayer.Builder(2, CNN2DFormat.NCHW).build(),
                new PReLULayer.Builder().inputShape(3, 4, 6).build(),
                new PReLULayer.Builder().inputShape(3, 4, 6).sharedAxes(2).build());
    }

    public static MultiLayerConfiguration spaceToBatch() {
        return settings().list()
                .layer(new ConvolutionLayer.Builder(2, 1).nOut(2).build())
                .layer(new SpaceToBatchLayer.Builder(new int[] {2, 3}, new int[][] {{1, 0}, {0, 2}}).build())
                .layer(new OutputLayer.Builder().nOut(4).build())
                .setInputType(InputType.convolutional(4, 7, 3))
                .build();
    }

    public static MultiLayerConfiguration imageNormalisation() {
        return settings().list()
                .layer(new ConvolutionLayer.Builder(2, 3).nOut(6).activation(Activation.IDENTITY).build())
                .layer(new LocalResponseNormalization.Builder().k(1.5).n(3).alpha(0.3).beta(0.6).build())
                .layer(new BatchNormalization.Builder().build())
                .layer(new ActivationLayer.Builder().build())
                .layer(new BatchNormalization.Builder().useLogStd(false).decay(0.7).eps(0.01).build())
                .layer(new ConvolutionLayer.Builder(1, 1).nOut(4).build())
                .layer(new CnnLossLayer.Builder(LossFunction.MCXENT).activation(Activation.SOFTMAX).build())
                .setInputType(InputType.convolutional(4, 7, 2))
                .build();
    }

    public static MultiLayerConfiguration maskedPixels() {
        return settings().list()
                .layer(new ConvolutionLayer.Builder(2, 3).nOut(4).build())
                .layer(new CnnLossLayer.Builder(LossFunction.XENT).activation(Activation.SIGMOID).build())
                .setInputType(InputType.convolutional(4, 7, 2))
                .build();
    }

    public static ComputationGraphConfiguration globalImagePooling() {
        return branches(InputType.convolutional(4, 6, 2),
                new ConvolutionLayer.Builder(2, 1).nOut(5).build(),
                new LossLayer.Builder(LossFunction.MSE).activation(Activation.IDENTITY).build(),
                new GlobalPoolingLayer.Builder(PoolingType.MAX).build(),
                new GlobalPoolingLayer.Builder(PoolingType.AVG).build(),
                new GlobalPoolingLayer.Builder(PoolingType.SUM).build(),
                new GlobalPoolingLayer.Builder(PoolingType.PNORM).pnorm(3).build());
    }

    public static MultiLayerConfiguration uncollapsedPooling() {
        return settings().list()
                .layer(new ConvolutionLayer.Builder(2, 3).nOut(5).build())
                .layer(new GlobalPoolingLayer.Builder(PoolingType.AVG).collapseDimensions(false).build())
                .layer(new ConvolutionLayer.Builder(1, 1).nOut(6).build())
                .layer(new OutputLayer.Builder().nOut(4).build())
                .setInputType(InputType.convolutional(4, 7, 2))
                .build();
    }

    public static MultiLayerConfiguration locallyConnected2D() {
        return settings().list()
                .layer(new LocallyConnected2D.Builder().kernelSize(3, 2).stride(1, 2).nOut(4)
                        .convolutionMode(ConvolutionMode.Truncate).build())
                .layer(new LocallyConnected2D.Builder().kernelSize(1, 2).hasBias(false).nOut(2).build())
                .layer(new OutputLayer.Builder().nOut(5).build())
                .setInputType(InputType.convolutional(4, 7, 2))
                .build();
    }

    public static MultiLayerConfiguration locallyConnected1D() {
        return settings().list()
                .layer(new LocallyConnected1D.Builder().kernelSize(3).stride(2).nOut(5)
                        .convolutionMode(ConvolutionMode.Truncate).build())
                .layer(new LocallyConnected1D.Builder().kernelSize(2).nOut(2).build())
                .layer(new RnnOutputLayer.Builder().nOut(6).build())
                .setInputType(InputType.recurrent(2, 9))
                .build();
    }

    public static MultiLayerConfiguration yolo() {
        INDArray priors = Nd4j.create(new float[] {1.2f, 0.8f, 1.6f, 2.3f}, new int[] {2, 2});
        return settings().list()
                .layer(new ConvolutionLayer.Builder(2, 3).nOut(16).build())
                .layer(new Yolo2OutputLayer.Builder().boundingBoxPriors(priors).lambdaCoord(4).lambdaNoObj(0.3).build())
                .setInputType(InputType.convolutional(4, 7, 2))
                .build();
    }

    public static MultiLayerConfiguration channelsLastImages() {
        return settings().list()
                .layer(new ZeroPaddingLayer.Builder(1, 0, 2, 1).build())
                .layer(new ConvolutionLayer.Builder(3, 2).nOut(4).build())
                .layer(new BatchNormalization.Builder().build())
                .layer(new SubsamplingLayer.Builder(PoolingType.AVG).kernelSize(2, 3).stride(1, 2).build())
                .layer(new Upsampling2D.Builder(2).build())
                .layer(new Cropping2D(1, 1, 2, 0))
                .layer(new DepthwiseConvolution2D.Builder(2, 1).nOut(4).build())
                .layer(new SeparableConvolution2D.Builder(1, 2).depthMultiplier(2).nOut(3).build())
                .layer(new Deconvolution2D.Builder(2, 2).nOut(2).build())
                .layer(new LocalResponseNormalization.Builder().n(3).alpha(0.3).build())
                .layer(new SpaceToDepthLayer.Builder(2, CNN2DFormat.NHWC).build())
                .layer(new OutputLayer.Builder().nOut(5).build())
                .setInputType(InputType.convolutional(5, 7, 2, CNN2DFormat.NHWC))
                .build();
    }

    public static ComputationGraphConfiguration channelsLastMerge() {
        return settings().convolutionMode(ConvolutionMode.Same).graphBuilder().addInputs("in")
                .addLayer("wide", new ConvolutionLayer.Builder(1, 3).nOut(4).build(), "in")
                .addLayer("tall", new ConvolutionLayer.Builder(2, 1).nOut(2).build(), "in")
                .addVertex("merge", new MergeVertex(), "wide", "tall")
                .addLayer("out", new CnnLossLayer.Builder(LossFunction.MCXENT).format(CNN2DFormat.NHWC)
                        .activation(Activation.SOFTMAX).build(), "merge")
                .setOutputs("out")
                .setInputTypes(InputType.convolutional(5, 7, 2, CNN2DFormat.NHWC))
                .build();
    }

    public static ComputationGraphConfiguration convolutions1D() {
        return series(
                new Convolution1DLayer.Builder(3).stride(2).padding(1).nOut(4).build(),
                new Convolution1DLayer.Builder(4).stride(2).convolutionMode(ConvolutionMode.Same).nOut(2).build(),
                new Convolution1DLayer.Builder(3).dilation(2).convolutionMode(ConvolutionMode.Causal).nOut(4).build(),
                new Convolution1DLayer.Builder(2).dilation(3).nOut(4).build());
    }

    public static ComputationGraphConfiguration rearrangements1D() {
        return series(
                new Subsampling1DLayer.Builder(PoolingType.MAX, 3, 2, 0).build(),
                new Subsampling1DLayer.Builder(PoolingType.AVG, 4, 2, 0).convolutionMode(ConvolutionMode.Same).build(),
                new Subsampling1DLayer.Builder(PoolingType.PNORM, 2, 3, 0).pnorm(2).build(),
                new ZeroPadding1DLayer.Builder(2, 1).build(),
                new Cropping1D(1, 3),
                new Upsampling1D.Builder(2).build());
    }

    public static ComputationGraphConfiguration paddedPooling1D() {
        return series(new Subsampling1DLayer.Builder(PoolingType.MAX).kernelSize(3).stride(2).padding(1).build());
    }

    public static MultiLayerConfiguration maskedConvolution1D() {
        return settings().list()
                .layer(new Convolution1DLayer.Builder(3).convolutionMode(ConvolutionMode.Same).nOut(5).build())
                .layer(new Convolution1DLayer.Builder(2).nOut(6).build())
                .layer(new Subsampling1DLayer.Builder(PoolingType.MAX, 2, 2, 0).build())
                .layer(new GlobalPoolingLayer.Builder(PoolingType.AVG).build())
                .layer(new OutputLayer.Builder().nOut(4).build())
                .setInputType(InputType.recurrent(2, 9))
                .build();
    }

    public static MultiLayerConfiguration channelsLastConvolution1D() {
        return settings().list()
                .layer(new Convolution1DLayer.Builder(3).rnnDataFormat(RNNFormat.NWC).nOut(5).build())
                .layer(new RnnOutputLayer.Builder().dataFormat(RNNFormat.NWC).nOut(4).build())
                .setInputType(InputType.recurrent(2, 9, RNNFormat.NWC))
                .build();
    }

    public static MultiLayerConfiguration volumes() {
        return settings().list()
                .layer(new ZeroPadding3DLayer.Builder(1, 0, 0, 2, 1, 1).build())
                .layer(new Convolution3D.Builder(2, 3, 1).stride(1, 1, 2).dataFormat(DataFormat.NCDHW).nOut(3).build())
                .layer(new Upsampling3D.Builder(DataFormat.NCDHW, 1).size(new int[] {2, 1, 2}).build())
                .layer(new Cropping3D(1, 0, 0, 1, 2, 1))
                .layer(new Subsampling3DLayer.Builder(Subsampling3DLayer.PoolingType.MAX).kernelSize(2, 1, 3)
                        .stride(2, 1, 1).dataFormat(DataFormat.NCDHW).build())
                .layer(new Subsampling3DLayer.Builder(Subsampling3DLayer.PoolingType.AVG).kernelSize(1, 2, 2)
                        .stride(1, 2, 1).convolutionMode(ConvolutionMode.Same).dataFormat(DataFormat.NCDHW).build())
                .layer(new Cnn3DLossLayer.Builder(DataFormat.NCDHW).lossFunction(LossFunction.MSE).build())
                .setInputType(InputType.convolutional3D(DataFormat.NCDHW, 3, 4, 5, 2))
                .build();
    }

    public static MultiLayerConfiguration flattenedVolumes() {
        return settings().list()
                .layer(new Convolution3D.Builder(2, 2, 1).padding(0, 0, 1)
                        .dataFormat(DataFormat.NCDHW).nIn(2).nOut(5).build())
                .layer(new OutputLayer.Builder().nIn(210).nOut(3).build())
                // The preprocessor that an input type would add expects the channels last, and fails.
                .inputPreProcessor(1, new Cnn3DToFeedForwardPreProcessor(2, 3, 7, 5, true))
                .build();
    }

    public static MultiLayerConfiguration channelsLastVolumes() {
        return settings().list()
                .layer(new Convolution3D.Builder(2, 3, 1).stride(1, 2, 1).dilation(2, 1, 1)
                        .convolutionMode(ConvolutionMode.Same).dataFormat(DataFormat.NDHWC).nOut(6).build())
                .layer(new Subsampling3DLayer.Builder(Subsampling3DLayer.PoolingType.AVG).kernelSize(2, 1, 3)
                        .stride(1, 1, 1).dataFormat(DataFormat.NDHWC).build())
                .layer(new Cnn3DLossLayer.Builder(DataFormat.NDHWC).lossFunction(LossFunction.MCXENT)
                        .activation(Activation.SOFTMAX).build())
                .setInputType(InputType.convolutional3D(DataFormat.NDHWC, 3, 4, 5, 2))
                .build();
    }

    public static MultiLayerConfiguration deconvolution3D() {
        return settings().list()
                .layer(new Deconvolution3D.Builder().kernelSize(2, 1, 3).stride(1, 2, 1)
                        .dataFormat(DataFormat.NCDHW).nOut(3).build())
                .layer(new Cnn3DLossLayer.Builder(DataFormat.NCDHW).lossFunction(LossFunction.MSE)
                        .activation(Activation.IDENTITY).build())
                .setInputType(InputType.convolutional3D(DataFormat.NCDHW, 3, 2, 4, 5))
                .build();
    }

    public static MultiLayerConfiguration flatVolumes() {
        return settings().list()
                .layer(new Convolution3D.Builder(2, 3, 1).dataFormat(DataFormat.NCDHW).nIn(2).nOut(3).build())
                .layer(new GlobalPoolingLayer.Builder(PoolingType.AVG).build())
                .layer(new OutputLayer.Builder().nIn(3).nOut(4).build())
                .inputPreProcessor(0, new FeedForwardToCnn3DPreProcessor(3, 4, 5, 2, true))
                .build();
    }
}
