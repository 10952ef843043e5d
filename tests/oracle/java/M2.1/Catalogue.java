import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The cases of 1.0.0-M2.1 and their data. */
final class Catalogue {
    private static final String[] TRAILING = {"1111111", "1111000", "1111110"};
    private static final String[] SHORT_TRAILING = {"11100", "11111", "11000"};
    private static final String[] GAPS = {"0011111", "1101011", "0111100"};

    private final List<Case> cases = new ArrayList<>();
    private Class<?> source;

    static List<Case> cases() {
        Catalogue catalogue = new Catalogue();
        catalogue.dense();
        catalogue.convolutions();
        catalogue.recurrent();
        catalogue.graphs();
        catalogue.training();
        catalogue.capsulesAndOneClass();
        return catalogue.cases;
    }

    private Case add(String name) {
        cases.add(Case.of(source, name));
        return cases.get(cases.size() - 1);
    }

    private void addAll(int[] inputShape, String... names) {
        for (String name : names) {
            add(name).input(inputShape);
        }
    }

    private void capsulesAndOneClass() {
        source = CapsuleAndOneClassCases.class;
        addAll(new int[] {3, 2, 5, 4}, "capsules", "paddedCapsules");
        add("oneClass").input(7, 5);
    }

    private void dense() {
        source = DenseCases.class;
        add("perceptron").input(3, 5).also(Recorder::yaml).also(DataFiles::single);
        addAll(new int[] {3, 5}, "denseVariants", "variationalAutoencoders", "cube");
        add("autoEncoder").input(3, 5).also(Recorder::pretraining);
        add("embedding").indices(5, 7, 1);
        addAll(new int[] {7, 2}, "smoothActivations", "clippedActivations", "reluOptions", "geluAndMish");
        add("randomRelu").input(7, 2).only(Recorder::inference);
        addAll(new int[] {7, 5}, "centerLoss", "classificationLosses", "regressionLosses", "weightedLosses",
                "clippedLosses", "fMeasure", "mixtureDensity");
        add("maskedClassificationLosses").input(7, 5).labelMask(Case.LabelMask.EXAMPLES);
        add("maskedRegressionLosses").input(7, 5).labelMask(Case.LabelMask.EXAMPLES);
        add("elementMaskedLosses").input(7, 5).labelMask(Case.LabelMask.ELEMENTS);
        add("fractionallyMaskedLosses").input(7, 5).labelMask(Case.LabelMask.FRACTIONS);
    }

    private void convolutions() {
        source = ConvolutionCases.class;
        add("leNet").input(3, 2 * 7 * 9);
        add("convolutionModes").input(2, 1, 7, 8);
        addAll(new int[] {2, 1, 6, 7}, "separableConvolutions", "pooling");
        add("deconvolutions").input(2, 1, 4, 5);
        add("rearrangements").input(2, 1, 4, 6);
        add("spaceToBatch").input(2, 3, 4, 7);
        add("imageNormalisation").input(3, 2, 4, 7).also(DataFiles::single);
        addAll(new int[] {3, 2, 4, 7}, "uncollapsedPooling", "locallyConnected2D", "yolo");
        add("maskedPixels").input(3, 2, 4, 7).labelMask(Case.LabelMask.PIXELS);
        add("globalImagePooling").input(3, 2, 4, 6);
        add("channelsLastImages").input(3, 5, 7, 2);
        add("channelsLastMerge").input(3, 5, 7, 2).channelsLast();
        addAll(new int[] {3, 2, 9}, "convolutions1D", "rearrangements1D", "paddedPooling1D", "locallyConnected1D");
        add("maskedConvolution1D").input(3, 2, 9).mask("111111111", "111100000", "111111100");
        add("channelsLastConvolution1D").input(3, 9, 2).channelsLast();
        addAll(new int[] {2, 2, 3, 4, 5}, "volumes", "flattenedVolumes");
        add("channelsLastVolumes").input(2, 3, 4, 5, 2).channelsLast();
        add("deconvolution3D").input(2, 5, 3, 2, 4);
        add("flatVolumes").input(2, 2 * 3 * 4 * 5);
    }

    private void recurrent() {
        source = RecurrentCases.class;
        add("recurrentStack").input(3, 2, 7).also(Recorder::streaming);
        addAll(new int[] {3, 2, 7}, "layerNormRnn", "bidirectionalModes", "gravesBidirectional", "stepwiseLayers",
                "sequenceBatchNorm", "bidirectionalLastSteps", "unsetOutputFormat");
        add("maskedRecurrentStack").input(3, 2, 7).mask(TRAILING).also(DataFiles::single);
        for (String name : Arrays.asList("maskedBidirectional", "maskedGravesBidirectional", "lastStepOfBidirectional",
                "maskedStepwiseLayers", "maskedGlobalPooling", "selfAttention", "learnedAttention",
                "recurrentAttention", "truncated")) {
            add(name).input(3, 2, 7).mask(TRAILING);
        }
        add("gappedRecurrentStack").input(3, 2, 7).mask(GAPS);
        add("maskZero").input(3, 2, 7).zeroPadded(TRAILING);
        add("labelledMaskZero").input(3, 2, 7).mask(TRAILING).zeroed();
        add("embeddedSequences").indices(9, 3, 7).mask(TRAILING);
        add("repeatVector").input(3, 5);
        add("channelsLastSequences").input(3, 7, 2).mask(TRAILING).channelsLast();
        addAll(new int[] {2, 2 * 3 * 5, 6}, "videoFrames", "composedPreprocessors");
        add("attentionVertex").input(3, 2, 7).mask(TRAILING).input(3, 4, 5).mask(SHORT_TRAILING);
        add("truncatedGraph").input(3, 2, 7).also(Recorder::streaming);
    }

    private void graphs() {
        source = GraphCases.class;
        add("elementWiseVertices").input(3, 5).input(3, 2);
        add("vectorVertices").input(3, 5).input(3, 5);
        add("imageVertices").input(3, 2);
        add("poolHelper").input(3, 2, 5, 6);
        add("encoderDecoder").input(3, 2, 7).input(3, 4, 5).also(Recorder::yaml);
        add("maskedEncoderDecoder").input(3, 2, 7).mask(TRAILING).input(3, 4, 5).mask(SHORT_TRAILING)
                .also(DataFiles::multiple);
        addAll(new int[] {3, 5}, "hashedOrder", "frozenLayers", "frozenBranches", "frozenWithBackprop");
        add("transferredStack").input(3, 5).transferredBy("transferStack");
        add("transferredGraph").input(3, 5).transferredBy("transferGraph");
        add("externalErrors").input(3, 5).only(Recorder::inference, Procedures::externalErrors);
        add("externalGraphErrors").input(3, 2, 7).only(Recorder::inference, Procedures::externalErrors);
    }

    private void training() {
        source = TrainingCases.class;
        addAll(new int[] {7, 5}, "updaters", "adamFamily", "updaterBlocks", "schedules", "cycleSchedule",
                "rampSchedule", "penalties", "scheduledPenalties", "gradientNormalisation", "normalisedBatchNorm",
                "lockedBatchNorm", "constraints", "summedBatch", "maximised", "doublePrecision", "adaBelief");
        add("epochSchedule").input(7, 5).only(Recorder::inference, Procedures::epochs);
        addAll(new int[] {3, 2, 4, 4}, "penalisedArrays", "convolutionConstraints");
        add("noise").input(7, 5).only(Recorder::inference, Recorder::scoring);
        add("dropoutLayers").input(3, 2, 4, 4).only(Recorder::inference, Recorder::scoring);
        add("weightInitialisations").only(Recorder::moments);
        add("distributions").only(Recorder::moments);
        add("layerInitialisations").only(Recorder::moments);
    }
}
