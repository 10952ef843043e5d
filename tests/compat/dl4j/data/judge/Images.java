import static org.bytedeco.opencv.global.opencv_imgproc.*;

import java.io.File;
import java.nio.file.*;
import java.util.*;
import org.datavec.image.loader.NativeImageLoader;
import org.datavec.image.transform.*;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Records the loader's pixels for each file in pictures/, and those of each kind of transform. */
public class Images {
    static Path out;

    public static void main(String[] folders) throws Exception {
        File pictures = new File(folders[0], "pictures");
        out = Path.of(folders[1]);
        for (File file : pictures.listFiles()) {
            String name = "files/" + file.getName();
            save(name + "/as-is", new NativeImageLoader().asMatrix(file));
            for (int channels : new int[] {1, 3, 4})
                save(name + "/7-9-" + channels, new NativeImageLoader(7, 9, channels).asMatrix(file));
        }
        for (String name : List.of("colour.png", "deep-colour.png")) {
            File file = new File(pictures, name);
            for (int[] size : new int[][] {{5, 7}, {17, 15}, {1, 1}, {10, 3}})
                save("files/" + name + "/" + size[0] + "-" + size[1] + "-3", new NativeImageLoader(size[0], size[1], 3).asMatrix(file));
        }
        File colour = new File(pictures, "colour.png");
        save("centred", new NativeImageLoader(6, 6, 3, true).asMatrix(colour));
        save("pipeline", new NativeImageLoader(6, 8, 1, new PipelineImageTransform(
            new CropImageTransform(1), new MultiImageTransform(new FlipImageTransform(1), new RotateImageTransform(15)))).asMatrix(colour));
        List<ImageTransform> transforms = new ArrayList<>(List.of(
            new ResizeImageTransform(9, 12), new CropImageTransform(1, 2, 3, 4), new CropImageTransform(20),
            new FlipImageTransform(-2), new FlipImageTransform(-1), new FlipImageTransform(), new FlipImageTransform(1),
            new RotateImageTransform(30), new RotateImageTransform(90), new RotateImageTransform(1.5f, -2, -77.7f, 0.2f),
            new ScaleImageTransform(2.5f), new ScaleImageTransform(-3, 1.2f), new BoxImageTransform(17, 7), new BoxImageTransform(9, 13),
            new WarpImageTransform(1.3f), new WarpImageTransform(1, 0.5f, -2, 1, 0, -1.5f, 2, 3),
            new RandomCropTransform(10, 14), new EqualizeHistTransform(), new ColorConversionTransform()));
        for (int code : new int[] {COLOR_BGR2RGB, COLOR_BGR2GRAY, COLOR_RGB2GRAY, COLOR_BGR2YCrCb, COLOR_BGR2HSV, COLOR_BGR2HLS, COLOR_BGR2Lab, COLOR_BGR2XYZ, COLOR_BGR2YUV})
            transforms.add(new ColorConversionTransform(code));
        for (int index = 0; index < transforms.size(); index++) {
            ImageTransform transform = transforms.get(index);
            String name = "transforms/" + index + transform.getClass().getSimpleName();
            Files.createDirectories(out.resolve("transforms"));
            Files.writeString(out.resolve(name + ".json"), new ImageTransformProcess(0, transform).toJson());
            save(name, new NativeImageLoader(-1, -1, -1, transform).asMatrix(colour));
        }
    }

    static void save(String name, INDArray pixels) throws Exception {
        Files.createDirectories(out.resolve(name).getParent());
        Nd4j.writeAsNumpy(pixels.dup('c'), out.resolve(name + ".npy").toFile());
    }
}
