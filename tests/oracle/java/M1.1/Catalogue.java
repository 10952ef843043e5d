import java.util.Arrays;
import java.util.List;

/** The cases of 1.0.0-M1.1 and their data. */
final class Catalogue {
    static List<Case> cases() {
        return Arrays.asList(
                Case.of(Cases.class, "convolution1D").input(3, 2, 7),
                Case.of(Cases.class, "locallyConnected").input(3, 2, 4, 7),
                Case.of(Cases.class, "adaBelief").input(7, 5));
    }
}
