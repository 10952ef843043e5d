import java.util.Arrays;
import java.util.List;

/** The cases of 1.0.0-beta7 and their data. */
final class Catalogue {
    static List<Case> cases() {
        return Arrays.asList(
                of("convolution1D").input(3, 2, 7),
                of("sequenceBatchNorm").input(3, 2, 7),
                of("learnedAttention").input(3, 2, 7),
                of("locallyConnected").input(3, 2, 4, 7),
                of("channelsLastImages").input(3, 4, 7, 2),
                of("biasConstraints").input(7, 5));
    }

    private static Case of(String name) {
        return Case.of(Cases.class, name);
    }
}
